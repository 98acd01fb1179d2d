"""The light operators of the GPU kernel library, mostly on the cpu backend's own hard cases."""

import numpy as np
import pytest

from plugins.cpu import test_elementwise, test_movement, test_reductions, test_resize
from plugins.cpu.operator_cases import case, fixed, graph_case, one_node, real, whole
from tenon_ctypes import TenonError

# A device may flush subnormal numbers to zero, and divide a few places less exactly.
SUBNORMAL = np.finfo(np.float32).tiny
DIVISION = 4e-7


def without_subnormals(graph):
    def normal(value):
        is_real = isinstance(value, np.ndarray) and value.dtype == np.float32
        return np.where(np.abs(value) < SUBNORMAL, np.float32(0), value) if is_real else value

    return type(graph)(graph.nodes, {k: normal(v) for k, v in graph.values.items()}, graph.outputs)


def long_pairs(dtype):
    limits = np.iinfo(dtype)
    sizes = [0, 1, 5, 31, 32, 33, 63, 2**31, 2**32 - 1, 2**32, 3**37, limits.max]
    values = np.array(sizes + ([-size for size in sizes] if limits.min < 0 else []), dtype)
    return values[:, None], values[None, :]


EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)
FINITE_HALVES = EVERY_HALF[np.isfinite(EVERY_HALF)]
BETWEEN_HALVES = (FINITE_HALVES[:-1].astype(np.float32) + FINITE_HALVES[1:]) / 2

EMULATED_TYPES = [
    *[case(op, *long_pairs(t)) for op in ["Mul", "Div", "Mod"] for t in (np.int64, np.uint64)],
    *[case("BitShift", *long_pairs(np.uint64), direction=way) for way in ["LEFT", "RIGHT"]],
    case("Cast", long_pairs(np.int64)[0], to=1),
    case("Pow", whole(9, 1, low=-3, high=3), whole(1, 9, low=-2, high=45)),
    case("Cast", FINITE_HALVES, to=1),
    case("Cast", BETWEEN_HALVES, to=10),
    graph_case(
        "narrow integers wrap at each step of a chain",
        "s = Mul(x, x); y = Div(s, three)",
        x=whole(101, low=-128, high=127, dtype=np.int8),
        three=fixed(3, np.int8),
    ),
]

POOLS = [
    case("MaxPool", real(2, 5, 9, 8), kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1]),
    case("MaxPool", real(1, 2, 5, 6, 7), kernel_shape=[2, 2, 3], auto_pad="SAME_LOWER"),
    case("AveragePool", real(2, 5, 20), kernel_shape=[3], dilations=[2], pads=[2, 1]),
    case(
        "AveragePool",
        real(1, 3, 7, 8),
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1, 1, 1, 1],
        ceil_mode=1,
        count_include_pad=1,
    ),
    case("MaxPool", real(2, 12, 9, 7), kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1]),
    case("AveragePool", real(2, 8, 5, 7), kernel_shape=[2, 2], pads=[1, 1, 0, 0]),
    case("LpPool", real(2, 4, 5, 7), kernel_shape=[5, 7]),
    case("GlobalAveragePool", real(2, 19, 33, 40)),
    case("GlobalMaxPool", real(2, 19, 7, 7)),
]

MANY_AXES = case("Transpose", real(2, 3, 2, 3, 2, 3, 2))
GATHERS = [each for each in test_movement.INDEXED if not each.id.startswith("NonZero")]


@pytest.mark.parametrize(
    "graph", [*test_movement.COPIES, MANY_AXES, *GATHERS, *test_reductions.EXACT, *EMULATED_TYPES]
)
def test_exact(gpu, graph):
    gpu.assert_agrees(graph)


@pytest.mark.parametrize("graph", test_elementwise.EXACT)
def test_arithmetic(gpu, graph):
    gpu.assert_agrees(without_subnormals(graph), rtol=DIVISION, atol=SUBNORMAL)


@pytest.mark.parametrize("graph", test_elementwise.ROUNDED + test_resize.CASES)
def test_functions(gpu, graph):
    gpu.assert_agrees(without_subnormals(graph), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("graph", test_reductions.ROUNDED + POOLS)
def test_sums(gpu, graph):
    gpu.assert_agrees(graph, rtol=2e-5, atol=1e-5)


@pytest.mark.parametrize(
    "op", ["Log", "Sin", "Tan", "Asin", "Atan", "Sinh", "Tanh", "Asinh", "Atanh", "Erf", "Elu"]
)
def test_small_results_keep_their_relative_accuracy(gpu, op):
    small = np.geomspace(1e-30, 0.9, 200, dtype=np.float32)
    values = 1 - small if op == "Log" else np.concatenate([small, -small])
    gpu.assert_agrees(one_node(op, values), rtol=1e-5)


@pytest.mark.parametrize("bad", [4, -5, test_movement.END, test_movement.START])
@pytest.mark.parametrize("make_graph", test_movement.BAD_INDICES)
def test_an_index_out_of_range_fails_only_that_run(gpu, make_graph, bad):
    session = gpu.session(make_graph(0))
    with pytest.raises(TenonError, match=f"index {bad} is out of range .* size 4"):
        session.run(make_graph(bad).feeds())
    assert session.run(make_graph(0).feeds())["y0"].size > 0


def test_a_grid_beyond_65535_workgroups_is_run_in_pieces(gpu):
    rows, columns = np.arange(4100, dtype=np.float32)[:, None], real(1, 4100)
    assert np.array_equal(gpu.run(one_node("Add", rows, columns))["y0"], rows + columns)


def test_a_table_beyond_128_mib_is_gathered_in_pieces(gpu):
    table = np.arange(33_000 * 1024, dtype=np.int32).reshape(-1, 1024)
    rows = np.array([0, 32_767, 32_768, -1])
    assert np.array_equal(gpu.run(one_node("Gather", fixed(table), rows))["y0"], table[rows])
