"""Finding plugins, refusing bad ones, and remembering the verdicts."""

import os
import shutil

import pytest

IMPATIENT = ("--set", "runtime.probe_timeout_ms=1500")
PROBE = "tenon-probe"


def test_a_copied_backend_appears_and_one_line_selects_it(bench):
    del bench.env["TENON_PLUGIN_PATH"]
    lines = "[runtime]\nplugin_path = plugins\nbackends = {}\n"
    bench.env["TENON_CONFIG"] = bench.write("tenon.ini", lines.format("reference"))
    assert "testdev" not in bench.backends()

    bench.install("tenon_testdev.so", "testdev/tenon_testdev.so")
    assert bench.backends()["testdev"]["available"]
    assert bench.placement()[0] == "reference"

    bench.write("tenon.ini", lines.format("testdev"))
    assert bench.placement()[0] == "testdev"


def test_bad_libraries_are_listed_with_reasons_and_the_rest_works(bench):
    faults = {
        "a.crash.so": "crashed while loading: signal 11",
        "b.exit.so": "crashed while loading: exit status 0",
        "c.hang.so": "timed out after 1500 ms",
        "d.newer.so": "ABI version 2, which is newer than this Tenon's 1",
        "e.null.so": "returned NULL",
        "f.incomplete.so": "backend 'f' lacks the call 'run'",
        "g.bad_default.so": "g.lanes: expected a whole number",
        "h.wild.so": "crashed",
        "runtime.so": "reserved name 'runtime'",
        "two words.so": "expected letters, digits",
    }
    for name in [*faults, "good.so"]:
        bench.install(name)
    bench.install("other.so", "runtime/private/libsample_support.so")
    bench.write("plugins/text.so", "not a library\n" * 20)
    bench.write("plugins/empty.so", "")
    (bench.folder / "dangling.so").symlink_to("nowhere")
    os.mkfifo(bench.folder / "pipe.so")
    faults |= {
        "other.so": "does not export tenon_plugin_entry",
        "text.so": "not a library",
        "empty.so": "not a library",
        "dangling.so": "No such file",
        "pipe.so": "not a regular file",
    }

    found = {each["path"]: each for each in bench.plugins(*IMPATIENT)["libraries"]}
    warnings = bench.inspect(*IMPATIENT).stderr
    for name, reason in faults.items():
        library = found[str(bench.folder / name)]
        assert library["status"] == "refused"
        assert reason in library["reason"]
        assert f"{name}: {library['reason']}" in warnings
    assert found[str(bench.folder / "good.so")]["backends"][0]["available"]


def test_a_library_describes_its_devices_and_options(bench):
    bench.install("npu.so")
    library = bench.library("npu.so")
    assert (library["status"], library["version"]) == ("ok", "1.0")
    (backend,) = library["backends"]
    assert backend["devices"] == [
        {"name": "none|1|false|exact", "kind": "npu", "precision": "float32", "selected": True}
    ]
    options = {option["key"]: option for option in backend["options"]}
    assert list(options) == ["label", "lanes", "turbo", "mode", "disabled", "init_timeout_ms"]
    assert options["mode"]["choices"] == ["exact", "rough"]


def test_tables_from_an_older_header_are_read_only_up_to_their_size(bench):
    bench.install("npu.older.so")
    assert bench.backends()["npu"]["available"]


def test_printing_does_not_disturb_the_probe(bench):
    bench.install("npu.chatty.so")
    assert bench.backends("--set", "npu.disabled=true")["npu"]["options"]


def test_the_first_of_two_with_one_name_is_used(bench):
    first = bench.install("npu.1.so")
    bench.install("npu.2.so")
    assert bench.library("npu.1.so")["status"] == "ok"
    second = bench.library("npu.2.so")
    assert second["status"] == "refused"
    assert f"'npu' is a duplicate of the one in {first}" in second["reason"]


def test_a_folder_or_file_that_is_reached_twice_is_no_duplicate(bench):
    (bench.folder / "zlink.so").symlink_to(bench.install("npu.so"))
    libraries = bench.plugins("--plugin-dir", bench.folder / ".." / "plugins")["libraries"]
    assert {library["status"] for library in libraries} == {"ok"}


def test_only_the_named_folders_are_searched(bench, build_dir):
    bench.install("npu.so")
    bench.model = shutil.copy(bench.model, bench.folder)
    bench.env["TENON_PLUGIN_PATH"] = f":{bench.root}::{bench.root / 'missing'}:"
    assert bench.plugins(cwd=bench.folder)["folders"] == [
        {"path": str(build_dir / "lib" / "tenon"), "exists": True},
        {"path": str(bench.root), "exists": True},
        {"path": str(bench.root / "missing"), "exists": False},
    ]
    assert "missing" in bench.inspect().stderr
    assert bench.loads() == []


def test_a_plugin_is_probed_once_and_loaded_only_when_needed(bench):
    bench.install("npu.so")
    bench.inspect()
    assert bench.loads() == [PROBE]
    bench.inspect("--set", "npu.lanes=2")
    assert "did you mean 'lanes'" in bench.inspect("--set", "npu.lane=2", status=2).stderr
    assert bench.loads() == []
    bench.inspect("--backend", "npu")
    assert bench.loads() == ["tenon"]


def test_a_changed_file_is_probed_again(bench):
    path = bench.install("npu.so")
    assert bench.library("npu.so")["status"] == "ok"
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert bench.library("npu.so")["status"] == "refused"


def test_a_hang_is_waited_for_once_unless_the_timeout_changes(bench):
    bench.install("npu.hang.so")
    bench.inspect(*IMPATIENT)
    assert "timed out" in bench.inspect(*IMPATIENT).stderr
    assert bench.loads() == [PROBE]
    bench.inspect("--set", "runtime.probe_timeout_ms=1600")
    assert bench.loads() == [PROBE]


def test_supplying_a_missing_dependency_takes_effect_at_once(bench):
    bench.install("npu.eager.so", "runtime/tenon_dependent.so")
    assert "libsample_support.so" in bench.library("npu.eager.so")["reason"]
    support = bench.install("private/libsample_support.so", "runtime/private/libsample_support.so")
    assert bench.library("npu.eager.so")["version"] == "2.0"

    support.unlink()
    assert "libsample_support.so" in bench.backends()["npu"]["reason"]
    assert "libsample_support.so" in bench.inspect().stderr


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-20], lambda old: old.replace(b"lanes", b"lines")]
)
def test_a_damaged_cache_is_rebuilt(bench, damage):
    bench.install("npu.so")
    expected = bench.plugins()
    entries = list((bench.root / "cache/tenon/verdicts").iterdir())
    assert entries
    for entry in entries:
        entry.write_bytes(damage(entry.read_bytes()))
    assert bench.plugins() == expected
    assert bench.loads().count(PROBE) == 2


@pytest.mark.parametrize("folder", ["", "relu.onnx/cache"])
def test_doing_without_a_cache_is_no_error(bench, folder):
    bench.install("npu.so")
    config = bench.write("tenon.ini", f"[runtime]\ncache_dir = {folder}\n")
    for _ in range(2):
        assert "cache" not in bench.inspect("--config", config).stderr
    assert bench.loads() == [PROBE, PROBE]


def test_the_probe_can_be_turned_off(bench):
    bench.install("npu.so")
    assert bench.backends("--set", "runtime.probe=false")["npu"]["available"]
    assert bench.loads() == ["tenon"]


def test_plugins_load_in_process_when_the_probe_is_missing(bench, build_dir):
    for library in (build_dir / "lib").glob("libtenon.so.?"):
        shutil.copy(library, bench.root)
    bench.env["LD_LIBRARY_PATH"] = bench.root
    bench.install("npu.so")
    assert bench.backends()["npu"]["available"]
    assert bench.loads() == ["tenon"]
