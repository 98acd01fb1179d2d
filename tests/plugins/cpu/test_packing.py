"""Weights that are packed straight from a file: unaligned, transposed, and in several slices."""

import numpy as np
import onnx
import pytest

from plugins.cpu.operator_cases import (
    OPSET,
    Graph,
    fixed,
    open_session,
    real,
    run,
    usable_isas,
    whole,
)
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Session
from testdir import relative_l2

LARGE = real(2100, 1100)  # more than one slice of 8 MiB
ROW, COLUMN = real(2, 2100), real(2, 1100)
INDICES = np.append(whole(50, low=0, high=2099), 2099)


def graph_of(text, x, w):
    nodes = [onnx.parser.parse_node(line) for line in text.split(";")]
    return Graph(nodes, {"x": x, "w": fixed(w)}, ["y"])


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("y = MatMul(x, w)", ROW, ROW @ LARGE),
        ("y = Gemm<transB = 1>(x, w)", COLUMN, COLUMN @ LARGE.T),
        ("t = Transpose(w); y = MatMul(x, t)", COLUMN, COLUMN @ LARGE.T),
        ("t = Transpose(w); y = Gemm<transB = 1>(x, t)", ROW, ROW @ LARGE),
        ("y = Gather(w, x)", INDICES, LARGE[INDICES]),
        ("t = Transpose(w); y = Gather<axis = 1>(t, x)", INDICES, LARGE.T[:, INDICES]),
    ],
)
def test_a_large_matrix(tmp_path, text, x, expected):
    path = tmp_path / "model.onnx"
    path.write_bytes(graph_of(text, x, LARGE).serialise())
    for isa in usable_isas():
        session = open_session(path, isa=isa)
        assert relative_l2(session.run({"x": x})["y"], expected) < 1e-5, isa


@pytest.mark.parametrize("offset", [1, 2, 3])
@pytest.mark.parametrize(
    ("text", "x", "w"),
    [
        ("y = MatMul(x, w)", real(5, 70), real(70, 67)),
        ("y = Conv(x, w)", real(1, 37, 14, 14), real(70, 37, 3, 3)),
        ("y = Conv(x, w)", real(1, 7, 9, 9), real(70, 7, 5, 5)),
        ("y = Conv<group = 150>(x, w)", real(1, 150, 5, 5), real(150, 1, 3, 3)),
        ("y = ConvTranspose<strides = [2, 2]>(x, w)", real(1, 9, 4, 4), real(9, 21, 3, 3)),
    ],
)
def test_unaligned_weights_are_not_read_after_the_load(tmp_path, text, x, w, offset):
    graph = graph_of(text, x, w)
    model = make_model(graph.nodes, [tensor("x", x.shape)], [tensor("y")], {"w": w}, OPSET)
    (weights,) = model.graph.initializer
    onnx.external_data_helper.set_external_data(weights, "weights", offset, w.nbytes)
    weights.ClearField("raw_data")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "weights").write_bytes(bytes(offset) + w.tobytes())

    session = Session(Model(tmp_path / "model.onnx", {"runtime.backends": "cpu"}))
    (tmp_path / "weights").write_bytes(b"")
    assert relative_l2(session.run({"x": x})["y"], run(graph, "reference")["y"]) < 1e-5
