"""Configuration files as people save them, the order of the sources, and the errors."""

import pytest

INI = '[npu]\nlabel = "café #1"\nlanes = 4\nturbo = true\nmode = rough\n'
JSON = '{"npu": {"label": "café #1", "lanes": 4, "turbo": true, "mode": "rough"}}'
SPELLINGS = {
    "plain.ini": INI,
    "bom.ini": INI.encode("utf-8-sig"),
    "utf16.ini": INI.replace("\n", "\r\n").encode("utf-16"),
    "utf16be.ini": INI.encode("utf-16-be"),
    "crlf.ini": INI.replace("\n", "\r\n"),
    "cr.ini": INI.replace("\n", "\r").strip(),
    "untidy.ini": """
        # it's a comment
        [ NPU ]  ; so is this
        Label='café #1' # and "this"
        lanes = 2

        [runtime]
        [npu]
        LANES\t=\t"004"; later wins
        Turbo = On
        mode = ROUGH
    """,
    "plain.json": JSON,
    "utf16.JSON": JSON.encode("utf-16"),
    "json.conf": JSON,
    "pasted.ini": "[npu]\nlabel\xa0=\xa0\u201ccafé #1\u201d\n\u200blanes = 4\xa0\n"
    + INI[INI.index("tu") :],
    "windows.ini": INI.encode("cp1252"),
    "edited.json": '/* "a": {\n*/' + JSON.replace("}}", ", /* } */ }, // x\n}"),
    "commented.json": f'// note: "one\n{JSON} // no end of line',
}


@pytest.fixture(autouse=True)
def _sample_backend(bench):
    bench.install("npu.so")


def delivered(bench, *arguments):
    """The sample backend's label, lanes, turbo and mode."""
    return bench.backends(*arguments)["npu"]["devices"][0]["name"].split("|")


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_values(bench, name):
    config = bench.write(name, SPELLINGS[name])
    assert delivered(bench, "--config", config) == ["café #1", "4", "true", "rough"]


def test_null_leaves_a_key_unset(bench):
    config = bench.write("a.json", '{"npu": {"label": null, "lanes": 2, "turbo": null}}')
    assert delivered(bench, "--config", config)[:3] == ["none", "2", "false"]
    config = bench.write("a.json", '{"npu": {"label": "null//x"}}')
    assert delivered(bench, "--config", config)[0] == "null//x"


def test_later_sources_win_key_by_key(bench):
    bench.write("config/tenon/tenon.ini", "[npu]\nlabel = user\nlanes = 7\n")
    assert delivered(bench)[:2] == ["user", "7"]
    bench.env["TENON_CONFIG"] = bench.write("a.ini", "[npu]\nlabel = variable\nturbo = true\n")
    assert delivered(bench)[:3] == ["variable", "7", "true"]
    flag = ("--config", bench.write("b.json", '{"npu": {"label": "flag"}}'))
    assert delivered(bench, *flag)[:3] == ["flag", "7", "false"]
    assert delivered(bench, "--set", "npu.label=set", *flag)[0] == "set"


def test_variables_beat_files_and_flags_beat_variables(bench):
    bench.env["TENON_CONFIG"] = bench.write("a.ini", "[runtime]\nbackends = reference\n")
    bench.env["TENON_BACKENDS"] = ""
    assert bench.placement()[0] == "reference"
    bench.env["TENON_BACKENDS"] = "cpu"
    assert bench.placement()[0] == "cpu"
    assert bench.placement("--backend", "reference")[0] == "reference"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("etc/a.ini", '[runtime]\nplugin_path = "../plugins", "my plugins"\n'),
        ("etc/a.json", '{"runtime": {"plugin_path": ["../plugins", "my plugins"]}}'),
    ],
)
def test_plugin_folders_are_relative_to_the_file(bench, name, text):
    del bench.env["TENON_PLUGIN_PATH"]
    bench.write(name, text)
    folders = bench.plugins("--config", name, cwd=bench.root)["folders"]
    assert folders[-1]["path"] == str(bench.root / "etc" / "my plugins")
    assert "npu" in bench.backends("--config", name, cwd=bench.root)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("[runtime]\n\nbackends cpu\n", 3, "expected 'key = value', got 'backends cpu'"),
        ("; note\r\n[runtime\r\n", 2, "expected '[section]', got '[runtime'"),
        ("[npu] lanes = 2\n", 1, "expected '[section]'"),
        ("backends = cpu\n", 1, "expected a section"),
        ("[runtime]\nbackend = cpu\n", 2, "'backend' in [runtime]; did you mean 'backends'?"),
        ("[runtime]\nlanes = 2\n", 2, "that is a key of [npu]"),
        ("[runtme]\nfallback = no\n", 2, "did you mean 'runtime'?"),
        ("[npuu]\nlanes = 2\n", 2, "did you mean 'npu'?"),
        ("[runtime]\nfallback = maybe\n", 2, "expected true or false, got 'maybe'"),
        ("[npu]\nlanes = -1\n", 2, "npu.lanes: expected a whole number, 0 or more, got '-1'"),
        ("[npu]\nlanes = 2.5\n", 2, "got '2.5'"),
        ("[npu]\nlanes =\n", 2, "got ''"),
        ("[npu]\nlanes = 99999999999999999999\n", 2, "from 0 to 9223372036854775807"),
        ("[npu]\nmode = ruogh\n", 2, "one of exact, rough, got 'ruogh'; did you mean 'rough'?"),
        ("[dims]\nBatch.size = big\n", 2, "dims.Batch.size: expected a whole number"),
        ("\x7fELF\x02\x01\x01\0\0\0", 1, "binary data"),
        ('{"npu": {\n"label": "a:\\":",\n"lanes": "four"}}', 3, "got 'four'"),
        ('{"runtime": {"backends": ["cpu"]},\n"npu": {\n"lanes": [1, 2]}}', 3, "one value"),
        ('{"npu": {\n"lanes": {"x": 1}}}', 2, "nested"),
        ('{\n"backends": ["cpu"]}', 2, "expected a section"),
        ('{"npu": {\n"lanes": 2,\n,}}', 3, "invalid JSON"),
        pytest.param('{"a":' + "[" * 100_000, 1, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_gives_one_message_that_points_to_it(bench, text, line, message):
    config = bench.write("tenon.conf", text)
    (error,) = bench.inspect("--config", config, status=2).stderr.splitlines()
    assert f"{config}:{line}: " in error
    assert message in error


@pytest.mark.parametrize(
    ("name", "cause"), [("none.ini", "No such file"), ("plugins", "directory")]
)
def test_a_named_file_must_be_readable(bench, name, cause):
    message = bench.inspect("--config", bench.root / name, status=2).stderr
    assert name in message
    assert cause in message


def test_a_section_for_a_backend_that_is_not_installed_is_one_warning(bench):
    config = bench.write("tenon.ini", "[tpu]\ndisabled = true\ncores = 8\n")
    warnings = bench.inspect("--config", config).stderr
    assert warnings.count("[tpu] is ignored") == 1
    assert "did you mean" in warnings
