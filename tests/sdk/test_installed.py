"""A stranger's way from an installed tree to a plugin in use."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.onnx_models import parse_model, write_test_dir
from support.paths import ROOT

X = np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4)


@pytest.fixture
def new_plugin(installed, tmp_path):
    """Writes, builds and proves a plugin, and returns a configuration that finds it."""

    def make(kind, name):
        project = tmp_path / "my plugïn"
        installed.tenon("new-plugin", kind, name, project)
        build = installed.build(project, project / "build")
        installed.run("ctest", "--test-dir", build, "--no-tests=error", "--output-on-failure")
        (tmp_path / "plugins").mkdir()
        shutil.copy(build / f"tenon_{name}.so", tmp_path / "plugins")
        config = tmp_path / "tenon.ini"
        config.write_text("[runtime]\nplugin_path = plugins\n")
        return config

    return make


def test_nothing_points_back_at_the_source_or_the_build(installed, build_dir):
    for path in installed.prefix.rglob("*"):
        if path.suffix in {".cmake", ".pc"}:
            text = path.read_text()
        elif path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            text = installed.run("readelf", "--dynamic", "--wide", path).stdout
        else:
            continue
        assert str(ROOT) not in text, path
        assert str(build_dir) not in text, path
    folders = json.loads(installed.tenon("plugins", "--json").stdout)["folders"]
    assert [Path(folder["path"]).resolve() for folder in folders] == [
        installed.prefix / "lib/tenon"
    ]


def test_the_headers_need_only_the_standard_library(installed):
    for header in (installed.prefix / "include").rglob("*.h*"):
        names = re.findall(r'#include ["<](.+)[">]', header.read_text())
        if header.name == "vulkan.h":  # for applications that have Vulkan's own anyway
            names.remove("vulkan/vulkan_core.h")
        for name in names:
            assert name.startswith("tenon/") or re.fullmatch(r"[a-z_]+|std\w+\.h", name), header


def test_each_library_exports_only_its_interface(installed):
    def exports(library):
        listing = installed.run("nm", "--dynamic", "--defined-only", library).stdout
        return {line.split()[-1] for line in listing.splitlines()}

    headers = "".join(path.read_text() for path in (installed.prefix / "include").rglob("*.h"))
    declared = set(re.findall(r"TENON_API [^;(#]*TENON_CALL\s+(tenon_\w+)\(", headers))
    assert exports(installed.prefix / "lib/libtenon.so") == declared | {"tenon_probe_main"}
    plugins = list((installed.prefix / "lib/tenon").glob("*.so"))
    assert len(plugins) >= 3
    for plugin in plugins:
        assert exports(plugin) == {"tenon_plugin_entry"}
        assert "libtenon" not in installed.run("readelf", "--dynamic", plugin).stdout


def test_pkg_config_builds_an_application(installed, tmp_path):
    search = {"PKG_CONFIG_PATH": str(installed.prefix / "lib/pkgconfig")}
    # It escapes each byte of a non-ASCII letter apart, so only a shell can read its answer.
    source = installed.prefix / "share/tenon/examples/app_c/main.c"
    program = tmp_path / "app"
    script = f'eval "cc -std=c99 \\"\\$0\\" -o {program} $(pkg-config --cflags --libs tenon)"'
    installed.run("sh", "-c", script, source, env=os.environ | search)
    libraries = {"LD_LIBRARY_PATH": str(installed.prefix / "lib")}
    assert "usage" in installed.run(program, env=os.environ | libraries, status=2).stderr


def test_a_new_backend_is_selected_by_one_line(installed, new_plugin, tmp_path):
    config = new_plugin("backend", "mine")
    assert len((tmp_path / "my plugïn/backend.cpp").read_text().splitlines()) < 100
    model = parse_model("""g (float[n, 4] x) => (float[n, 2] y)
        <float[4, 2] w = {1, 2, 3, 4, -5, 6, 7, -8}, float[2] b = {0.5, -0.5}> {
            product = MatMul(x, w) sum = Add(product, b) y = Relu(sum) }""")
    case = write_test_dir(tmp_path / "case", model, [{"x": X}, {"x": X[:1]}])

    def backends():
        report = installed.tenon("inspect", case, "--config", config, "--json").stdout
        return {node["backend"] for node in json.loads(report)["placement"]}

    assert backends() == {"cpu"}
    config.write_text(config.read_text() + "backends = mine\n")
    assert backends() == {"mine"}
    installed.tenon("check", case, "--config", config, "--strict")


def test_the_printed_commands_build_and_prove_the_template(installed, tmp_path):
    project = tmp_path / "it's mine"
    _, *commands = installed.tenon("new-plugin", "backend", "mine", project).stdout.splitlines()
    report = installed.run("sh", "-ec", "\n".join(commands)).stdout
    assert re.search(r"^[1-9]\d* passed, 0 failed$", report, re.MULTILINE)


def test_a_new_decoder_appears(installed, new_plugin):
    config = new_plugin("decoder", "planes")
    assert "decoder planes" in installed.tenon("plugins", "--config", config).stdout


def test_a_new_operator_runs_from_an_onnx_file(installed, new_plugin, tmp_path):
    model = parse_model("""g (float[n, 4] x) => (float[n, 2] y) {
        gated = com.example.Glu<sharpness = 2.0>(x) y = Neg(gated) }""")
    model.opset_import.append(onnx.helper.make_opsetid("com.example", 1))
    expected = -X[:, :2] / (1 + np.exp(-2 * X[:, 2:]))
    case = write_test_dir(tmp_path / "case", model, [{"x": X}], [{"y": expected}])
    assert "com.example::Glu" in installed.tenon("inspect", case, status=2).stderr
    installed.tenon("check", case, "--config", new_plugin("operator", "Glu"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("format", "x"), "backend, decoder or operator"),
        (("backend", "My Backend"), "cannot name a plugin"),
        (("backend", "reference"), "uses that name itself"),
        (("backend", "fine"), "CMakeLists.txt exists already"),
    ],
)
def test_new_plugin_refuses_and_overwrites_nothing(tenon, tmp_path, arguments, message):
    (tmp_path / "CMakeLists.txt").write_text("mine")
    result = tenon("new-plugin", *arguments, tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
