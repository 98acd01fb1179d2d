"""Choosing a Vulkan device, doing without one, and moving data to and from it."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from plugins.cpu.operator_cases import fixed, one_node, real, whole
from plugins.vulkan.agreement import run_on_vulkan, session_for, vulkan_runtime
from tenon_ctypes import Model, Session, TenonError

NEGATE = one_node("Neg", real(5))
STRICT = {"runtime.backends": "vulkan", "runtime.fallback": False}


@pytest.fixture(autouse=True)
def _needs_vulkan():
    vulkan_runtime()


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "negate.onnx"
    path.write_bytes(NEGATE.serialise())
    return path


def backends_used(tenon, model_file, env):
    result = tenon("inspect", model_file, "--json", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    return {node["backend"] for node in json.loads(result.stdout)["placement"]}


@pytest.mark.parametrize("device", ["auto", "0", "software", "LLVMpipe"])
def test_a_device_is_chosen_by_kind_index_or_name(device):
    model = Model(NEGATE.serialise(), STRICT | {"vulkan.device": device})
    np.testing.assert_array_equal(Session(model).run(NEGATE.feeds())["y0"], -NEGATE.feeds()["x0"])


@pytest.mark.parametrize("device", ["99", "abacus"])
def test_a_device_that_is_not_there_lists_those_that_are(device):
    with pytest.raises(TenonError, match=f"no device matches '{device}'; the devices are 0: "):
        Model(NEGATE.serialise(), STRICT | {"vulkan.device": device})


def test_a_software_device_comes_after_the_cpu():
    model = Model(NEGATE.serialise(), {"vulkan.device": "software"})
    assert {node.backend for node in model.placement()} == {"cpu"}


def test_without_a_driver_the_cpu_serves_and_naming_vulkan_says_why_not(tenon, model_file):
    no_driver = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], model_file.parent / "none")
    assert backends_used(tenon, model_file, no_driver) == {"cpu"}
    result = tenon("inspect", model_file, "--backend", "vulkan", "--strict", env=no_driver)
    assert result.returncode > 0
    assert "no Vulkan 1.1 driver is installed" in result.stderr


def test_a_tensor_larger_than_the_staging_memory_travels_in_pieces():
    values = np.arange(9_000_001, dtype=np.int32)
    np.testing.assert_array_equal(run_on_vulkan(one_node("Neg", values))["y0"], -values)


def test_sessions_on_several_threads_share_a_model():
    graph = one_node("MatMul", real(9, 16), fixed(whole(16, 12), np.float32))
    model = Model(graph.serialise(), runtime=vulkan_runtime())

    def work(seed):
        session = Session(model)
        for step in range(10):
            rows = np.full((9, 16), seed + step, np.float32)
            expected = rows @ graph.values["x1"].array
            np.testing.assert_array_equal(session.run({"x0": rows})["y0"], expected)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [0, 100, 200]))


def test_a_tensor_too_large_for_the_device_is_an_error_that_the_session_survives():
    graph = one_node("Expand", real(1), np.array([2**40]))
    session = session_for(graph)
    with pytest.raises(TenonError, match=r"bytes|32 bits"):
        session.run(graph.feeds())
    assert session.run({"x0": np.ones(1, np.float32), "x1": np.array([2])})["y0"].tolist() == [1, 1]
