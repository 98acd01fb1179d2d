"""Tenon for Windows, as its users meet it."""

import json
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from support.notices import check_notices, lacking_notices
from support.onnx_models import make_model, parse_model, tensor, write_test_dir

pytestmark = pytest.mark.full
SIZE = 512


def write_product(folder):
    """A product that is large enough for threads, with its weights in a file of their own."""
    weights = {"w": np.arange(SIZE * SIZE, dtype=np.float32).reshape(SIZE, SIZE) % 7}
    node = onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
    model = make_model([node], [tensor("x", [SIZE, SIZE])], [tensor("y", [SIZE, SIZE])], weights)
    path = folder / "größe.onnx"
    onnx.save(model, path, save_as_external_data=True, location="权重.bin")
    return path, weights["w"].sum(axis=0)


def libraries(windows, *arguments, **options):
    listing = json.loads(windows.tenon("plugins", "--json", *arguments, **options).stdout)
    return {library["path"].split("/")[-1]: library for library in listing["libraries"]}


def classify(windows, model, *options):
    demo = windows.prefix / "share/tenon/demo"
    picture = ["--input", demo / "sample.png", "--labels", demo / "labels.txt", "--top", "1"]
    return windows.tenon("run", model, *picture, "--strict", *options).stdout


def test_each_file_needs_only_the_dlls_of_windows(windows):
    system = {"kernel32.dll", "msvcrt.dll", "advapi32.dll", "libtenon.dll"}
    for path in [*windows.prefix.rglob("*.dll"), *windows.prefix.rglob("*.exe")]:
        headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", path], text=True)
        assert set(re.findall(r"dll name: (\S+)", headers.lower())) <= system, path


def test_each_library_that_is_linked_in_has_its_notice(windows, windows_build):
    check_notices(windows.prefix, windows_build)
    built_from_source = {"libjpeg62-turbo-dev", "libpng-dev"}
    assert lacking_notices(windows.prefix, built_from_source) == set()


def test_every_plugin_passes_the_probe(windows):
    found = libraries(windows)
    wanted = {"cpu", "vulkan", "onnx", "package", "webdnn", "raw", "fp16", "q8", "q4", "eightbit"}
    assert {f"tenon_{name}.dll" for name in wanted} <= set(found)
    assert {library["status"] for library in found.values()} == {"ok"}


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_model_runs_from_a_path_of_any_letters(windows, folder, backend):
    model = shutil.copy(windows.prefix / "share/tenon/demo/shapes.onnx", folder / "形状.onnx")
    assert "star" in classify(windows, model, "--backend", backend)
    assert "star" in classify(windows, folder, "--backend", backend)


def test_an_error_names_the_path(windows, folder):
    assert folder.name in windows.tenon("inspect", folder / "none.onnx", status=2).stderr


@pytest.mark.parametrize("name", ["C:\\windows\\win.ini", "C:win.ini", "\\win.ini", "..\\w.bin"])
def test_a_model_reaches_no_file_outside_its_folder(windows, folder, name):
    path, _ = write_product(folder)
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = name
    path.write_bytes(model.SerializeToString())
    assert "must be in the model's folder" in windows.tenon("inspect", path, status=2).stderr


def test_a_new_backend_is_dropped_in_and_selected(windows, folder):
    windows.tenon("new-plugin", "backend", "mine", folder / "project")
    library = windows.build(folder / "project", folder / "build") / "tenon_mine.dll"
    windows.tenon("conform", library)
    (folder / "plugins").mkdir()
    shutil.copy(library, folder / "plugins")
    config = folder / "tenon.ini"
    config.write_text("[runtime]\nplugin_path = plugins\nbackends = mine\n", newline="\r\n")
    model = parse_model("""g (float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, 2, -3, 4}> {
        product = MatMul(x, w) y = Relu(product) }""")
    case = write_test_dir(folder / "case", model, [{"x": np.eye(2, dtype=np.float32)}])
    report = json.loads(windows.tenon("inspect", case, "--config", config, "--json").stdout)
    assert {node["backend"] for node in report["placement"]} == {"mine"}
    windows.tenon("check", case, "--config", config, "--strict")


def test_the_probe_refuses_faulty_plugins(windows, programs, folder):
    for name in ["crashing", "hanging"]:
        (folder / name).mkdir()
        shutil.copy(programs / f"tenon_{name}.dll", folder / name)
    (folder / "crashing/text.DLL").write_text("no library")
    path = ";".join(windows.name_of(folder / name) for name in ["crashing", "hanging"])
    found = libraries(windows, env={"TENON_PLUGIN_PATH": path})
    assert "crashed while loading: exception 0xC0000005" in found["tenon_crashing.dll"]["reason"]
    assert "hangs while loading" in found["tenon_hanging.dll"]["reason"]
    assert "not a library" in found["text.DLL"]["reason"]
    assert found["tenon_cpu.dll"]["status"] == "ok"


def test_a_package_is_written_replaced_and_run(windows, folder):
    package = folder / "neu/päckchen"
    model = windows.prefix / "share/tenon/demo/shapes.onnx"
    for encoding in ["raw", "fp16", "eightbit", "q8"]:
        windows.tenon("convert", model, package, "--encoding", encoding)
        assert {path.name for path in package.iterdir()} == {"graph.json", "weights.bin"}
        assert encoding in (package / "graph.json").read_text()
        assert "star" in classify(windows, package, "--backend", "cpu")


def test_an_application_in_a_legacy_code_page_frees_the_library(windows, programs, folder):
    model, sums = write_product(folder)
    config = folder / "tenon.ini"
    config.write_text("[runtime]\nbackends = cpu\nfallback = false\n[cpu]\nthreads = 4\n")
    result = windows.run(
        *(programs / "embedder.exe", windows.prefix / "bin/libtenon.dll", model),
        env={"TENON_CONFIG": windows.name_of(config)},
    )
    assert float(result.stdout) == sums[0]


@pytest.mark.parametrize("isa", ["auto", "avx2", "portable"])
def test_the_cpu_backend_conforms(windows, isa):
    library = windows.prefix / "bin/tenon/tenon_cpu.dll"
    print(windows.tenon("conform", library, "--set", f"cpu.isa={isa}").stdout)
