"""Working within a device's limits, which the faulty driver makes small."""

import numpy as np
import pytest

from core.limits.hostile import all_alive
from plugins.cpu.operator_cases import case, fixed, graph_case, one_node, real, run, whole
from plugins.cpu.test_products import TOLERANCE, weights
from plugins.gpu.backends import VULKAN
from support.kernel_specs import model_of, node, write_kernel
from tenon_ctypes import Model, Session, TenonError
from testdir import relative_l2

RANGE = 16 << 10
# What lavapipe, which counts as four processors, may be given at once.
SUBMISSION_FLOPS = 4e9


def session_for(graph, settings=None):
    return Session(Model(graph.serialise(), runtime=VULKAN.create_runtime(settings)))


@pytest.mark.parametrize(
    "graph",
    [
        case("MatMul", real(2, 3, 101), weights(101, 99)),
        case("MatMul", real(7), weights(7, 1500)),
        case("Gemm", real(5, 96), weights(100, 96), weights(100), transB=1),
        case("Gemm", real(96, 5), weights(96, 100), real(5, 1), transA=1, alpha=0.5, beta=3.0),
        graph_case(
            "operators that follow apply once",
            "m = MatMul(x, w); s = Add(m, b); y0 = Tanh(s)",
            outputs=["y0"],
            x=real(5, 96),
            w=weights(96, 100),
            b=weights(100),
        ),
    ],
)
def test_a_weight_beyond_the_kernels_reach_is_split(driver, graph):
    driver.set(range=RANGE)
    result = session_for(graph).run(graph.feeds())["y0"]
    assert relative_l2(result, run(graph, "reference")["y0"]) < TOLERANCE


def test_a_weight_that_cannot_be_split_goes_to_the_next_backend(driver):
    driver.set(range=RANGE)
    graph = one_node("MatMul", real(1, 2), fixed(np.ones((2, RANGE))))
    [node] = session_for(graph, {"runtime.backends": "vulkan,cpu"}).model.placement()
    assert node.backend == "cpu"
    assert f"larger than the {RANGE} bytes" in node.reason


def test_intermediate_tensors_spread_over_several_buffers(driver):
    """Each of the six is as large as a buffer can be, and all are needed at once."""
    size = 1 << 16
    rounds = "; ".join(f"t{index} = CumSum(t{index - 1}, axis)" for index in range(1, 7))
    sums = "; ".join(f"s{index} = Max(s{index + 1}, t{index})" for index in range(5, 0, -1))
    text = f"{rounds}; s6 = Neg(t6); {sums}"
    [graph] = graph_case(
        "", text, ["s1"], t0=whole(size // 8, 2, dtype=np.int32), axis=fixed(1)
    ).values
    driver.set(range=size, allocation=size)
    session = session_for(graph)
    for _ in range(2):
        np.testing.assert_array_equal(session.run(graph.feeds())["s1"], run(graph)["s1"])


def test_every_buffer_counts_against_the_limit_on_memory(driver):
    driver.set(range=1 << 16, allocation=1 << 16)
    runtime = VULKAN.create_runtime({"limits.memory_bytes": "1M"})
    session = Session(Model(all_alive(20, 1 << 14).SerializeToString(), runtime=runtime))
    with pytest.raises(TenonError, match=r"backend vulkan: .*limits\.memory_bytes"):
        session.run({"x": real(1)})


def test_a_buffer_grows_no_further_than_the_device_allows(driver):
    size = 1 << 16
    driver.set(range=size, allocation=size)
    graph = one_node("Expand", real(1), np.array([1]))
    session = session_for(graph)
    for count in [size // 4 - 100, size // 4]:
        assert session.run(graph.feeds() | {"x1": np.array([count])})["y0"].size == count


@pytest.mark.parametrize(("features", "is_fused"), [(64, True), (128, False)])
def test_attention_keeps_to_the_least_shared_memory_that_vulkan_allows(driver, features, is_fused):
    driver.set(shared=16 << 10)
    graph = one_node("Attention", *[real(1, 2, 40, features) for _ in "qkv"])
    session = session_for(graph)
    assert relative_l2(session.run(graph.feeds())["y0"], run(graph)["y0"]) < TOLERANCE
    assert any(each.kernel == "attention" for each in session.profile(graph.feeds())) == is_fused


def test_a_device_whose_workgroups_are_too_small_is_passed_over(driver):
    driver.set(invocations=128)
    with pytest.raises(TenonError, match="with workgroups of 256"):
        session_for(one_node("Neg", real(1)))


def test_a_users_workgroup_must_fit_the_device(driver, tmp_path):
    driver.set(invocations=512)
    write_kernel(tmp_path, workgroup_size=513)
    runtime = VULKAN.create_runtime({"runtime.plugin_path": tmp_path})
    with pytest.raises(TenonError, match="has 513 threads, but the device runs at most 512"):
        Model(model_of([node("Mine", ["x"], ["y"])], {"x": real(5)}, ["y"]), runtime=runtime)


@pytest.mark.parametrize(("size", "products"), [(1024, 9), (2500, 1)])
def test_submissions_stay_short_of_watchdogs(driver, size, products):
    text = "; ".join(f"x{index + 1} = MatMul(x{index}, x{index})" for index in range(products))
    [graph] = graph_case("", text, [f"x{products}"], x0=np.zeros((size, size), np.float32)).values
    session = session_for(graph)
    driver.set(idle=1)
    session.run(graph.feeds())
    assert driver.calls("vkQueueSubmit") >= products * 2 * size**3 / SUBMISSION_FLOPS
