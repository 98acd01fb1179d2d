"""What is the metal backend's own, through msl_cpu. The shared suites are in ../gpu."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from plugins.cpu.operator_cases import fixed, one_node, real, whole
from plugins.gpu.backends import MSL_CPU
from support.error_codes import DEVICE, OUT_OF_MEMORY
from support.paths import ROOT
from tenon_ctypes import Model, Session, TenonError

HERE = Path(__file__).resolve().parent
NEGATION = one_node("Neg", real(300))


def session_with(settings, graph=NEGATION):
    """With no self-test, which would meet the troubles first."""
    MSL_CPU.runtime()
    runtime = MSL_CPU.create_runtime(settings | {"runtime.probe": False})
    return Session(Model(graph.serialise(), runtime=runtime))


def assert_negates(session):
    np.testing.assert_array_equal(session.run(NEGATION.feeds())["y0"], -NEGATION.values["x0"])


@pytest.mark.parametrize(
    ("file", "sdk"), [("apple_driver.mm", 14), ("apple_driver.mm", 15), ("plugin.cpp", 15)]
)
def test_apples_part_compiles_against_stand_in_headers(file, sdk):
    clang = shutil.which("clang++-16") or pytest.skip("needs clang++-16")
    folders = [
        HERE / "apple_headers",
        ROOT / "plugins/backends",
        ROOT / "sdk",
        ROOT / "sdk/include",
    ]
    command = [
        clang,
        "-std=c++20",
        "-fsyntax-only",
        "-Wall",
        "-Werror",
        *[f"-I{f}" for f in folders],
    ]
    command += [f"-D__MAC_OS_X_VERSION_MAX_ALLOWED={sdk}0000", '-DTENON_METAL_VERSION=""']
    if file.endswith(".mm"):
        command += ["-fobjc-arc", "-fobjc-runtime=macosx-11"]
    source = ROOT / "plugins/backends/metal" / file
    process = subprocess.run([*command, source], capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr


def test_the_cpu_driver_is_not_among_the_plugins_that_ship(tenon):
    listing = json.dumps(json.loads(tenon("plugins", "--json").stdout))
    assert "tenon_onnx" in listing
    assert "msl_cpu" not in listing
    assert "tenon_metal" not in listing


def test_the_demo_network_names_its_picture_as_reference_does():
    picture = {"image": np.random.default_rng(0).random((2, 3, 48, 48), np.float32)}
    path = ROOT / "tools/demo/shapes.onnx"
    (found,) = Session(Model(path, runtime=MSL_CPU.runtime())).run(picture).values()
    (wanted,) = Session(Model(path, {"runtime.backends": "reference"})).run(picture).values()
    np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-6)


def test_a_pipeline_with_too_few_threads_is_refused_and_the_next_backend_takes_over():
    few = {"msl_cpu.max_threads": 8}
    with pytest.raises(
        TenonError, match=r"needs \d+ threads in a workgroup, but the device runs 8"
    ):
        session_with(few)
    session = session_with(few | {"runtime.backends": "msl_cpu,reference"})
    assert [node.backend for node in session.model.placement()] == ["reference"]
    assert_negates(session)


@pytest.mark.parametrize(("failure", "code"), [("fault", DEVICE), ("memory", OUT_OF_MEMORY)])
@pytest.mark.parametrize("profiling", [False, True])
def test_a_failed_command_buffer_fails_its_own_run_only(failure, code, profiling):
    session = session_with({"msl_cpu.failing_commit": 2, "msl_cpu.failure": failure})
    assert_negates(session)
    session.set_profiling(profiling)
    with pytest.raises(TenonError, match="made to fail") as caught:
        session.run(NEGATION.feeds())
    assert caught.value.code == code
    assert_negates(session)


def test_a_refused_allocation_is_an_error_that_the_session_survives():
    graph = one_node("Expand", real(1), np.array([2**22]))
    session = session_with({"msl_cpu.max_allocation": 2**22}, graph)
    with pytest.raises(TenonError, match="no room") as caught:
        session.run(graph.feeds())
    assert caught.value.code == OUT_OF_MEMORY
    assert session.run({"x0": np.ones(1, np.float32), "x1": np.array([2])})["y0"].tolist() == [1, 1]


def test_a_device_that_is_not_there_is_named_with_those_that_are():
    with pytest.raises(TenonError, match=r"no device matches 'discrete'.*MSL on the CPU"):
        session_with({"msl_cpu.device": "discrete"})


def test_profiling_times_each_dispatch_apart():
    graph = one_node("MatMul", whole(9, 16, dtype=np.float32), fixed(whole(16, 12), np.float32))
    graph = graph.after_views()
    timings = session_with({}, graph).profile(graph.feeds())
    kernels = [timing for timing in timings if timing.kernel.startswith(("copy", "gemm"))]
    assert len(kernels) >= 2
    assert all(timing.duration_ns > 0 for timing in kernels)


def cached_msl(folder):
    entries = (path for path in folder.rglob("*") if path.is_file())
    return {path: text for path in entries if b"kernel void" in (text := path.read_bytes())}


def test_the_msl_needs_no_fast_math_and_is_translated_once(tmp_path):
    # Softmax takes a maximum from minus infinity, and has a `precise` difference.
    graph = one_node("Softmax", real(3, 40))
    first = session_with({"runtime.cache_dir": tmp_path}, graph).run(graph.feeds())["y0"]
    entries = cached_msl(tmp_path)
    text = b"".join(entries.values())
    assert b"FP_CONTRACT OFF" in text
    assert b"fast::" not in text
    assert b"optnone" not in text

    stamps = {path: path.stat().st_ino for path in entries}
    second = session_with({"runtime.cache_dir": tmp_path}, graph).run(graph.feeds())["y0"]
    assert {path: path.stat().st_ino for path in cached_msl(tmp_path)} == stamps
    np.testing.assert_array_equal(second, first)
