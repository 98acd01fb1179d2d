"""Sizes that no data stand behind: those of empty tensors, broadcasts, pads and dilations."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import case, fixed, graph_case, one_node, real, run, whole
from tenon_ctypes import Model, Runtime, Session, TenonError

LONGEST = 2**31 - 1
VAST = 2**40


def empty(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def run_with(settings, graph):
    """The limit on a tensor would refuse most of these before the backend saw them."""
    runtime = Runtime({"runtime.backends": "cpu", "limits.tensor_bytes": 0} | settings)
    return Session(Model(graph.serialise(), runtime=runtime)).run(graph.feeds())


def on_broadcast(name, text, shape):
    nodes = f"x = Expand(one, shape); z = {text}; y = ReduceSum(z)"
    return graph_case(name, nodes, one=real(1), shape=fixed(shape))


TOO_MUCH_WORK = [
    on_broadcast("product", "MatMul(x, x)", [2**22, 2**22]),
    on_broadcast("stack", "MatMul(x, x)", [64, 2**19, 2**19]),
    on_broadcast("convolution", "Conv(x, x)", [2**22, 2**20, 1, 1]),
    on_broadcast("attention", "Attention(x, x, x)", [1, 1, 2**34, 4]),
    on_broadcast("pool", f"MaxPool <kernel_shape = [{LONGEST}]> (x)", [1, 1, VAST]),
]


@pytest.mark.parametrize("graph", TOO_MUCH_WORK)
def test_work_too_great_to_count_is_refused_for_its_memory(graph):
    with pytest.raises(TenonError, match="memory"):
        run_with({}, graph)


@pytest.mark.parametrize(
    ("graph", "shape"),
    [
        (one_node("Gemm", empty(0, 0), fixed(empty(0, VAST)), alpha=2.0), (0, VAST)),
        (
            one_node(
                "MatMulInteger",
                empty(0, VAST, dtype=np.uint8),
                fixed(empty(VAST, 0, dtype=np.int8)),
            ),
            (0, 0),
        ),
        (
            one_node("ConvTranspose", empty(0, 0, 1), fixed(empty(0, 1, LONGEST))),
            (0, 1, LONGEST),
        ),
    ],
)
def test_empty_weights_cost_nothing_however_long_their_other_axes(graph, shape):
    assert run_with({"runtime.fallback": True}, graph)["y0"].shape == shape


@pytest.mark.parametrize("weights", [empty(2, 0, 2, 2), fixed(empty(2, 0, 2, 2))])
def test_an_image_without_channels_is_not_padded_line_by_line(weights):
    window = {"pads": [LONGEST, 0, LONGEST, 0], "strides": [LONGEST, 1]}
    graph = one_node("Conv", empty(64, 0, 3, 3), weights, fixed([5.0, 5.0]), **window)
    np.testing.assert_array_equal(run(graph)["y0"], np.full((64, 2, 3, 2), 5))


def test_a_filter_with_too_many_taps_to_list_is_an_error():
    graph = one_node("Conv", empty(1, 0, 2 * LONGEST), empty(1, 0, LONGEST), dilations=[2])
    with pytest.raises(TenonError, match="too large"):
        run(graph)


FAR_PADDING = {"kernel_shape": [1, 1], "pads": [LONGEST, LONGEST, 0, 0], "strides": [LONGEST] * 2}

LIKE_THE_REFERENCE = [
    case("AveragePool", real(1, 2**16, 1, 1), **FAR_PADDING),
    case("MaxPool", whole(1, 2**17, 1, 1, low=0, dtype=np.uint8), **FAR_PADDING),
    case(
        "AveragePool",
        empty(1, 1, 0, VAST),
        kernel_shape=[1, 1],
        pads=[1, 0, 1, 0],
        strides=[1, LONGEST],
        dilations=[LONGEST, 1],
    ),
    graph_case(
        "an empty image between two layers",
        "z = Conv(x, wide); y = Conv <group = 2, pads = [1, 0, 1, 0]> (z, deep, bias)",
        x=empty(1, 3, 0, 4),
        wide=fixed(real(2, 3, 1, 1)),
        deep=fixed(real(2, 1, 1, 1)),
        bias=fixed(real(2)),
    ),
    graph_case(
        "an axis that one scale makes meaningless",
        "a = DequantizeLinear(x, step);"
        f"b = DequantizeLinear <axis = {2**63 - 1}> (w, step);"
        "y = MatMul(a, b)",
        x=whole(3, 4, dtype=np.int8),
        w=fixed(whole(4, 5, dtype=np.int8)),
        step=fixed(0.5),
    ),
]


@pytest.mark.parametrize("graph", LIKE_THE_REFERENCE)
def test_extreme_attributes_give_the_usual_results(graph):
    [actual] = run_with({"runtime.fallback": False}, graph).values()
    [expected] = run_with({"runtime.backends": "reference"}, graph).values()
    np.testing.assert_array_equal(actual, expected, strict=True)
