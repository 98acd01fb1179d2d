"""Corners of the specification that ONNX's own node cases leave out."""

import itertools

import numpy as np
import pytest

from support.single_node import INT64_MAX, INT64_MIN, MODES, Node, assert_same, ints, ramp

X = ramp(2, 3, 4)
EMPTY = ramp(2, 0, 4)
NAN, INF = np.nan, np.inf


def floats(*values):
    return np.array(values, np.float32)


LIKE_ONNXRUNTIME = [
    Node("Add", EMPTY, ramp(4)),
    Node("Sum", ramp(2, 1, 1), ramp(3, 1), ramp(4)),
    Node("Mean", X, X, X),
    Node("Clip", X, np.float32(3), np.float32(-1)),
    Node("Clip", ramp(9, dtype=np.int64), None, 2),
    Node("PRelu", X, ramp(3, 1)),
    Node("Celu", X, alpha=2.5),
    Node("Shrink", ramp(11, dtype=np.int32), lambd=1.5, bias=1.5),
    Node("Softplus", floats(-200, -20, 0, 20, 200)),
    Node("Pow", ints(2, -3, 5), floats(0.5, 3, -1)),
    Node("Where", ramp(2, 1, 1) > 0, ramp(3, 1), ramp(4)),
    Node("IsInf", floats(-INF, INF, NAN, 0), detect_positive=0, detect_negative=0),
    *(Node(f"Reduce{kind}", EMPTY, [1]) for kind in ["Sum", "Prod", "Max", "L2", "LogSumExp"]),
    *(Node(f"Reduce{kind}", X, [-1, 0], keepdims=0) for kind in ["Min", "Mean", "L1", "LogSumExp"]),
    *(Node(f"Reduce{kind}", X.astype(np.int32), [1]) for kind in ["Mean", "L2", "SumSquare"]),
    Node("ReduceSum", np.float32(3)),
    Node("ArgMax", ramp(0, 3), axis=1),
    Node("ArgMin", ramp(30, 2), select_last_index=1, keepdims=0),
    Node("TopK", ramp(2, 30), [7], outputs=2, largest=0),
    Node("TopK", X, [0], outputs=2, axis=1),
    Node("CumSum", X, -2, exclusive=1, reverse=1),
    Node("Reshape", X, [0, -1, 2]),
    Node("Reshape", EMPTY, [-1, 8]),
    Node("Reshape", ramp(1, 1), ints()),
    Node("Flatten", EMPTY, axis=3),
    Node("Squeeze", ramp(1, 3, 1)),
    Node("Unsqueeze", X, [-1, 0, 2]),
    Node("Shape", X, start=2, end=1),
    Node("Size", EMPTY),
    Node("Transpose", np.float32(2)),
    Node("Expand", ramp(3, 1), [2, 1, 0]),
    Node("Expand", X, [1]),
    Node("Tile", X, [2, 1, 3]),
    Node("Tile", X, [2, 0, 1]),
    Node("Concat", EMPTY, X, EMPTY, X, axis=-2),
    Node("Split", X, [0, 4, 0], outputs=3, axis=2),
    Node("Split", ramp(7, 2), outputs=3, num_outputs=3),
    Node("Slice", X, [-1, 9], [INT64_MIN, -9], [0, -1], [-1, -3]),
    Node("Slice", X, [1], [INT64_MAX], [2], [INT64_MAX]),
    Node("Slice", X, np.int32([1, -2]), np.int32([2, 9])),
    Node("Slice", EMPTY, [-1], [INT64_MIN], [1], [-1]),
    *(Node("Pad", X, [0, 1, -1, 0, 2, 2], mode=mode) for mode in ["constant", "edge", "reflect"]),
    Node("Pad", EMPTY, [1, 2], np.float32(7), [-2]),
    Node("CenterCropPad", X, [7, 1], axes=[1, -1]),
    Node("DepthToSpace", ramp(2, 18, 2, 3), blocksize=3, mode="CRD"),
    Node("SpaceToDepth", ramp(2, 2, 6, 9), blocksize=3),
    Node("Trilu", X, -1, upper=0),
    Node("EyeLike", ramp(3, 5), k=-1, dtype=7),
    Node("ReverseSequence", X, [0, 3], batch_axis=0, time_axis=1),
    Node("ConstantOfShape", ints()),
    Node("Range", 5, 5, 1),
    Node("Range", 9, -4, -4),
    Node("Range", np.float32(0.1), np.float32(0.7), np.float32(0.2)),
    Node("OneHot", ints(-4, -3, 2, 3), 3, floats(5, 9), axis=0),
    Node("Gather", X, np.int32(-1), axis=1),
    Node("Gather", X, ints(), axis=2),
    Node("GatherElements", X, ramp(1, 5, 2, dtype=np.int64) % 6 - 3, axis=1),
    Node("GatherND", X, [[[-1, 0]], [[2, -4]]], batch_dims=1),
    Node("ScatterElements", X, np.zeros((2, 2, 2), np.int32), ramp(2, 2, 2), reduction="add"),
    Node("ScatterND", X, [[0, -1], [0, 2]], ramp(2, 4), reduction="max"),
    Node("ScatterND", X, np.zeros((0, 3), np.int64), ramp(0)),
    Node("NonZero", X),
    Node("NonZero", EMPTY),
    Node("Compress", X, np.array([False, False]), axis=1),
    Node("Unique", ramp(30), outputs=4, sorted=0),
    Node("Unique", ramp(2, 14, 2), outputs=4, axis=-2),
]


@pytest.mark.parametrize("node", LIKE_ONNXRUNTIME, ids=repr)
def test_agrees_with_onnxruntime(node):
    expected = node.run_onnxruntime()
    for mode in MODES:
        for actual, wanted in zip(node.run(mode), expected, strict=True):
            assert_same(actual, wanted)


UINT64S = np.array([2**64 - 1, 2**63 + 1, 1], np.uint64)

# ONNX Runtime traps on these, refuses them, or departs from the specification.
EXACT = [
    (Node("Div", [7, -7, 7, INT64_MIN], [2, 2, 0, -1]), [3, -3, 0, INT64_MIN]),
    (Node("Mod", [7, -7, 7, INT64_MIN], [-2, 2, 0, -1]), [-1, 1, 0, 0]),
    (Node("Mod", [7, -7, 7, INT64_MIN], [-2, 2, 0, -1], fmod=1), [1, -1, 0, 0]),
    (Node("Pow", [3, 2, -1, 0], [39, -1, -3, 0]), [3**39, 0, -1, 1]),
    (Node("Abs", UINT64S), UINT64S),
    (Node("Sign", UINT64S), np.uint64([1, 1, 1])),
    (Node("BitShift", UINT64S, np.uint64([64, 63, 0]), direction="RIGHT"), np.uint64([0, 1, 1])),
    (Node("ArgMax", ints(2**62, 2**62 + 1, 2**62)), [1]),
    (Node("Max", floats(NAN, 1), floats(1, NAN)), floats(NAN, NAN)),
    (Node("ReduceMin", floats(1, NAN, 0)), floats(NAN)),
    (Node("ReduceMax", ramp(0, dtype=np.int8)), np.int8([-128])),
    (Node("ReduceMin", ramp(0, dtype=np.uint32)), np.uint32([2**32 - 1])),
    (Node("ReduceLogSumExp", floats(1000, 1000)), floats(1000 + np.log(2))),
    (Node("ReduceLogSumExp", floats(-INF, -INF)), floats(-INF)),
    (Node("ReduceLogSumExp", floats(INF, 0)), floats(INF)),
    (Node("ReduceL2", np.float16([3000, 4000])), np.float16([5000])),
    (Node("ReduceSumSquare", X, noop_with_empty_axes=1), X * X),
    (Node("TopK", floats(1, NAN, INF), [2], outputs=2), floats(NAN, INF)),
    (Node("Reshape", EMPTY, [2, 0, 2, -1]), ramp(2, 0, 2, 2)),
    (Node("Slice", ramp(4), [-1], [INT64_MIN], [0], [INT64_MIN]), ramp(4)[-1:]),
    (Node("Pad", ramp(3), [7, 8], mode="reflect"), np.pad(ramp(3), (7, 8), "reflect")),
    (Node("Pad", ramp(3), [7, 8], mode="wrap"), np.pad(ramp(3), (7, 8), "wrap")),
    (Node("Pad", ramp(3), [-5, 4]), floats(0, 0)),
    (Node("Trilu", X, INT64_MIN), X),
    (Node("CumProd", X, 1, opset=26), np.cumprod(X, 1)),
    (Node("NonZero", np.float32(1)), np.zeros((0, 1), np.int64)),
    (Node("Cast", floats(NAN, INF, -INF, -1.9), to=7), [0, INT64_MAX, INT64_MIN, -1]),
    (Node("Cast", ints(2**60 + 2**36 + 1), to=1), floats(2**60 + 2**37)),
    (Node("Cast", ints(256, 0), to=9), [True, False]),
]


@pytest.mark.parametrize(("node", "expected"), EXACT, ids=[node.op for node, _ in EXACT])
def test_exact_value(node, expected):
    for mode in MODES:
        assert_same(node.run(mode)[0], expected)


INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ["", "u"] for bits in [8, 16, 32, 64]]
FLOATS = [np.dtype(name) for name in ["float16", "float32", "float64"]]
BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
    "Equal": np.equal,
    "Less": np.less,
    "GreaterOrEqual": np.greater_equal,
}


def extremes(dtype):
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.array([limits.min, 0, 1, 3, limits.max - 1, limits.max], dtype)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS, ids=str)
def test_extreme_values_of_every_type(dtype):
    row = extremes(dtype)
    column = row[:, None]
    with np.errstate(over="ignore"):
        for op, function in BINARY.items():
            assert_same(Node(op, column, row).run()[0], function(column, row))
    assert_same(Node("ReduceMax", row).run()[0], row[-1:])
    assert_same(Node("TopK", row, [6], outputs=2).run()[0], row[::-1])
    assert_same(Node("Transpose", row.reshape(2, 3)).run()[0], row.reshape(2, 3).T)


def test_integers_wrap_when_cast():
    for source, target in itertools.product(INTEGERS, INTEGERS):
        values = extremes(source)
        assert_same(Node("CastLike", values, np.zeros(0, target)).run()[0], values.astype(target))


@pytest.mark.parametrize("mode", MODES)
def test_any_byte_becomes_a_proper_bool(mode):
    (flags,) = Node("BitCast", np.uint8([0, 1, 2, 255]), to=9, opset=26).run(mode)
    assert flags.view(np.uint8).tolist() == [0, 1, 1, 1]


def test_tensors_longer_than_a_chunk():
    weights, scales = ramp(70, 11, 3, 3), ramp(70, 1, 1, 1)
    assert_same(Node("Mul", weights, scales).run("constant")[0], weights * scales)
    assert_same(Node("Neg", weights).run("constant")[0], -weights)
    assert_same(Node("Transpose", ramp(150, 7)).run()[0], ramp(150, 7).T)
