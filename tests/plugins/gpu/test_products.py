"""The GPU's matrix products, convolutions and attention, against `reference`."""

import numpy as np
import onnx
import pytest

from plugins.cpu import test_products as on_cpu
from plugins.cpu.operator_cases import OPSET, case, graph_case, one_node, real, run
from plugins.cpu.test_products import TOLERANCE, attention, conv, weights
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Session
from testdir import relative_l2

SPLIT_OR_FUSED = [
    case("MatMul", real(3, 70000), weights(70000, 4)),
    case("Gemm", real(2, 4099), weights(4099, 7), real(2, 1), alpha=0.5, beta=3.0),
    conv((1, 512, 3, 3), (8, 256, 3, 3), group=2),
    graph_case(
        "residual block",
        "c = Conv<pads=[1,1,1,1]>(x, w, b); s = Add(c, x); y0 = Relu(s)",
        outputs=["y0"],
        x=real(2, 128, 3, 2),
        w=weights(128, 128, 3, 3),
        b=weights(128),
    ),
    graph_case(
        "feed forward",
        "m = MatMul(x, w); s = Add(m, b); y0 = Gelu(s)",
        outputs=["y0"],
        x=real(2, 33, 20),
        w=weights(20, 36),
        b=weights(36),
    ),
]


def normalised_product(name, norm, rows, columns):
    """The depth is split, and the norm has a reader beside it."""
    return graph_case(
        name,
        f"m = MatMul(x, w); s = Add(m, b); t = Add(s, r); n = {norm}; y0 = Sub(n, t)",
        outputs=["y0"],
        x=real(*rows, 4096),
        w=weights(4096, columns),
        r=real(*rows, columns),
        **{factors: weights(columns) for factors in "bgh"},
    )


JOINED_IN_A_NORM = [
    normalised_product("rows that share a workgroup", "LayerNormalization(t, g, h)", (1, 3), 20),
    normalised_product("a row of many bunches", "RMSNormalization(t, g)", (2,), 132),
]

# Blocks are 16 or 32 queries by 32 keys.
HEAD_SIZES = [
    *attention(33, 65, features=(128, 128)),
    *attention(15, 63, features=(8, 72)),
    *attention(17, 0),
]


@pytest.mark.parametrize(
    "graph",
    on_cpu.MATRICES + on_cpu.CONVOLUTIONS + on_cpu.ATTENTION + SPLIT_OR_FUSED + HEAD_SIZES,
)
def test_matches_the_reference(gpu, graph):
    assert relative_l2(gpu.run(graph)["y0"], run(graph, "reference")["y0"]) < TOLERANCE


@pytest.mark.parametrize("dtype", [np.float32, np.bool_])
@pytest.mark.parametrize(("keys", "expected"), [(3, np.nan), (0, 0)])
def test_an_empty_mask_excludes_every_key(gpu, dtype, keys, expected):
    inputs = real(1, 2, 5, 16), real(1, 2, keys, 16), real(1, 2, keys, 16), np.ones((5, 0), dtype)
    graph = one_node("Attention", *inputs)
    for outputs in (run(graph, "reference"), run(graph, "cpu"), gpu.run(graph)):
        np.testing.assert_array_equal(outputs["y0"], np.full((1, 2, 5, 16), expected))


@pytest.mark.parametrize("graph", JOINED_IN_A_NORM)
def test_a_norm_joins_the_splits(gpu, graph):
    session = Session(Model(graph.serialise(), runtime=gpu.runtime()))
    assert relative_l2(session.run(graph.feeds())["y0"], run(graph, "reference")["y0"]) < TOLERANCE
    kernels = {timing.kernel for timing in session.profile(graph.feeds())}
    assert kernels & {"join_and_normalise", "normalise_rows"} == {"join_and_normalise"}


def test_a_norm_runs_by_itself_when_nothing_is_split(gpu):
    text = ["m = MatMul(a, b)", "y = LayerNormalization(m, s)"]
    inputs = [tensor("a", ["rows", "depth"]), tensor("b", ["depth", 1028])]
    nodes = [onnx.parser.parse_node(line) for line in text]
    scale = real(1028)
    model = make_model(nodes, inputs, [tensor("y", ["rows", 1028])], {"s": scale}, OPSET)
    session = Session(Model(model.SerializeToString(), runtime=gpu.runtime()))
    for rows, depth in [(3, 8), (1, 2048), (5, 3)]:
        feeds = {"a": real(rows, depth), "b": real(depth, 1028)}
        sums = feeds["a"].astype(np.float64) @ feeds["b"]
        centred = sums - sums.mean(1, keepdims=True)
        expected = centred / np.sqrt(sums.var(1, keepdims=True) + 1e-5) * scale
        assert relative_l2(session.run(feeds)["y"], expected) < TOLERANCE
    assert "normalise_rows" in [timing.kernel for timing in session.profile(feeds)]


def test_one_program_serves_every_size(gpu):
    """The sizes call for different tiles and splits."""
    node = onnx.helper.make_node("MatMul", ["a", "b"], ["y"])
    inputs = [tensor("a", ["rows", 264]), tensor("b", [264, "columns"])]
    model = make_model([node], inputs, [tensor("y", ["rows", "columns"])], {}, OPSET)
    session = Session(Model(model.SerializeToString(), runtime=gpu.runtime()))
    kernels = set()
    for rows, columns in [(1, 5), (15, 100), (31, 63), (127, 126), (255, 127), (255, 254)]:
        feeds = {"a": real(rows, 264), "b": real(264, columns)}
        expected = feeds["a"].astype(np.float64) @ feeds["b"]
        assert relative_l2(session.run(feeds)["y"], expected) < TOLERANCE
        kernels |= {timing.kernel for timing in session.profile(feeds)}
    assert len({kernel for kernel in kernels if kernel.startswith("gemm")}) > 1


@pytest.mark.parametrize("matrices", [1, 8])
def test_a_batch_of_unknown_size_may_broadcast(gpu, matrices):
    """One matrix on the right makes one product of all, whose depth is then split."""
    node = onnx.helper.make_node("MatMul", ["a", "b"], ["y"])
    inputs = [tensor("a", [8, 1, 1024]), tensor("b", ["n", 1024, 16])]
    model = make_model([node], inputs, [tensor("y", [8, 1, 16])], {}, OPSET)
    feeds = {"a": real(8, 1, 1024), "b": real(matrices, 1024, 16)}
    result = Session(Model(model.SerializeToString(), runtime=gpu.runtime())).run(feeds)["y"]
    assert relative_l2(result, feeds["a"].astype(np.float64) @ feeds["b"]) < TOLERANCE
