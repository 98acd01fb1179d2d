"""What OpenVINO alone would get wrong: NaN, wide integers, empty tensors and bad indices."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import (
    EDGE_VALUES,
    case,
    fixed,
    graph_case,
    one_node,
    real,
    whole,
)
from plugins.webnn.delegate import (
    assert_agrees,
    assert_close,
    needs_openvino,
    run_delegated,
    strict_runtime,
)
from support.onnx_models import parse_model
from tenon_ctypes import Model, Session, TenonError

pytestmark = needs_openvino

# Hardware may take subnormal numbers for zero.
EDGES = EDGE_VALUES[~((EDGE_VALUES != 0) & (np.abs(EDGE_VALUES) < 1e-38))]
LEFT, RIGHT = EDGES[:, None], EDGES[None, :]
PAIRS = np.stack(np.broadcast_arrays(LEFT, RIGHT), -1).reshape(-1, 2)
with np.errstate(over="ignore"):
    HALVES = EDGES.astype(np.float16)
# Every finite float16, and each midpoint between two, with the float32 on either side.
STEPS = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
MARKS = np.concatenate([STEPS, (STEPS + np.append(STEPS[1:], np.float32(2**16))) / 2])
NEAR_HALVES = np.concatenate([EDGES, -MARKS, np.nextafter(MARKS, -1), np.nextafter(MARKS, 1e6)])
COMPARISONS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
CAST_TYPES = {np.float32: 1, np.uint8: 2, np.int8: 3, np.int32: 6, np.int64: 7, np.bool_: 9}


def each(ops, *inputs):
    return [case(op, *inputs) for op in ops.split()]


def spoilt(*shape):
    """Random numbers with a NaN, both infinities, and a run of minus infinity."""
    array = real(*shape)
    flat = array.reshape(-1)
    flat[[1, flat.size // 3, flat.size // 2]] = [np.nan, np.inf, -np.inf]
    flat[-flat.size // 4 :] = -np.inf
    return array


def with_nan(*shape):
    array = real(*shape)
    array.reshape(-1)[array.size // 2] = np.nan
    return array


def wide(dtype):
    """Both ends of the type, both sides of each carry, and random bits."""
    limits = np.iinfo(dtype)
    powers = [2**bits for bits in (8, 16, 24, 31, 32, 48, 53) if bits < limits.bits - 1]
    near = [sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 1)]
    random = whole(6, low=limits.min, high=limits.max, dtype=dtype)
    return np.array([limits.min, limits.max, -1, 0, 1, *near, *random], dtype)


def samples(dtype):
    if dtype == np.float32:
        return np.append(EDGES, np.float32([300.7, -129.5, 3e9, -5e12, 2**63, -(2**63)]))
    if dtype in (np.int32, np.int64):
        return wide(dtype)
    return np.arange(256).astype(dtype)


SPECIAL_VALUES = [
    case("Gemm", real(2, 2), real(2, 2), alpha=np.nan),
    *each("Abs Ceil Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu", EDGES),
    *each("Log Mish Neg Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign", EDGES),
    *each("Sqrt Swish Tan Tanh", EDGES),
    *each("Elu Gelu HardSwish Mish Softplus Softsign Swish Tanh", np.float32([3e38, -3e38])),
    *[
        case(op, LEFT, RIGHT)
        for op in ["Add", "Sub", "Mul", "Div", "Min", "Max", "Pow", *COMPARISONS]
    ],
    *[case(op, EDGES, fixed(1.5)) for op in ["Div", "Min", "Max", "Pow", *COMPARISONS]],
    *[case("Pow", EDGES, fixed(exponent)) for exponent in (0.0, 2.0, 3.0, -1.0, 0.5, -0.5)],
    case("Mul", EDGES, fixed(0.0)),
    case("Where", LEFT > 1, RIGHT, LEFT),
    case("PRelu", EDGES, fixed([-0.5])),
    case("Clip", EDGES, fixed(0.0), fixed(6.0)),
    case("Clip", EDGES, fixed(2.0), fixed(1.0)),
    case("QuantizeLinear", EDGES, fixed(0.5), fixed(3, np.int8)),
    *each("ReduceMax ReduceMin ReduceSum ReduceMean ReduceL1 ReduceLogSumExp", PAIRS, fixed([1])),
    *[
        case(op, PAIRS, axis=1, select_last_index=last)
        for op in ("ArgMax", "ArgMin")
        for last in (0, 1)
    ],
    case("Softmax", PAIRS),
    case("Softmax", spoilt(12, 40)),
    case("Softmax", spoilt(12, 3, 20), axis=1),
    case("ReduceMax", spoilt(12, 40), fixed([1])),
    case("ReduceMin", -spoilt(12, 40), fixed([0])),
    case("CumSum", spoilt(12, 5), fixed(1)),
    case("MaxPool", spoilt(1, 17, 6, 6), kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
    case("AveragePool", spoilt(1, 17, 6, 6), kernel_shape=[2, 2]),
    case("LayerNormalization", with_nan(6, 20), fixed(real(20))),
    case("Attention", real(1, 2, 4, 8), with_nan(1, 2, 5, 8), real(1, 2, 5, 8)),
    case("Attention", real(1, 2, 4, 8), real(1, 2, 5, 8), real(1, 2, 5, 8), spoilt(4, 5)),
    case("LSTM", with_nan(3, 2, 4), fixed(real(1, 20, 4)), fixed(real(1, 20, 5))),
    graph_case(
        "fused",
        "c = Conv(x, w); y = Relu(c)",
        x=with_nan(1, 16, 5, 5),
        w=fixed(real(16, 16, 3, 3)),
    ),
]

HALF_VALUES = [
    case("Cast", EDGES, to=10),
    case("Cast", HALVES, to=1),
    case("Transpose", HALVES[:, None].repeat(2, 1)),
    case("Concat", HALVES, fixed(HALVES), axis=0),
    case("Where", HALVES > 1, HALVES, fixed(-np.inf, np.float16)),
    case("Add", HALVES[:, None], HALVES),
    case("Relu", HALVES),
    graph_case("rounds", "h = Cast<to=10>(x); y = Cast<to=1>(h)", x=NEAR_HALVES),
]

INTEGERS = [
    *[
        case(op, wide(dtype)[:, None], wide(dtype))
        for dtype in (np.int32, np.int64)
        for op in ["Add", "Sub", "Mul", "Min", "Max", *COMPARISONS]
    ],
    *[case(op, wide(np.int64), fixed(wide(np.int64))) for op in ["Add", "Mul", "Equal"]],
    *[case(op, wide(np.int64)) for op in ["Neg", "Abs", "Relu"]],
    *[
        case("Cast", samples(source), to=to)
        for source in CAST_TYPES
        for target, to in CAST_TYPES.items()
        if source != target
    ],
    case("Gather", wide(np.int64), whole(30, low=-20, high=20)),
    case("Pad", wide(np.int64), fixed([1, 2]), fixed(-(2**60) - 1)),
    case("Concat", wide(np.int32), fixed(wide(np.int32)), axis=0),
    case("Where", wide(np.int64) > 9, wide(np.int64), fixed(-(2**63))),
    case("Range", np.array(2**60), np.array(2**60 + 50), np.array(7)),
]

EMPTY = [
    case("Add", real(2, 0), real(1)),
    case("Concat", real(2, 0), real(2, 3), axis=1),
    case("MatMul", real(3, 0), real(0, 4)),
    case("Gemm", real(3, 0), real(0, 4), real(4), beta=2.0),
    case("Conv", real(1, 2, 0, 3), fixed(real(4, 2, 1, 1)), fixed(real(4)), pads=[1, 0, 1, 0]),
    case("Pad", real(2, 0), fixed([0, 1, 0, 2]), fixed(1.5)),
    case("Gather", real(4, 2), whole(0)),
    case("ScatterND", real(4, 2), whole(0, 1), real(0, 2)),
    case("Split", real(5), fixed([0, 5]), outputs=2),
    *each(
        "ReduceSum ReduceProd ReduceMax ReduceMin ReduceMean ReduceLogSumExp",
        real(3, 0),
        fixed([1]),
    ),
]

# Forms that neither the conformance kit nor ONNX's node cases reach.
FORMS = [
    case("Pad", real(3, 4), fixed([7, -1, 5, 6]), mode="reflect"),
    case("Pad", real(3, 4), fixed([7, -1, 5, 6]), mode="wrap"),
    case("Pad", real(3, 4), fixed([-5, 0, 6, 0])),
    case("Pad", real(3, 4), fixed([6, 0, -5, 0])),
    case("Slice", real(9, 7), fixed([7, 1]), fixed([-99, 99]), fixed([0, 1]), fixed([-3, 2**62])),
    case("GatherElements", real(5, 6), whole(3, 9, low=-6, high=5), axis=1),
    case("GatherND", real(3, 9, 2), fixed([[-3, 8], [2, -9]])),
    case("ConvTranspose", real(1, 2, 3), fixed(real(2, 3, 1)), strides=[3], auto_pad="SAME_UPPER"),
    case("LpPool", real(1, 3, 7, 7), kernel_shape=[2, 3], strides=[2, 3], ceil_mode=1),
    case(
        "AveragePool",
        real(1, 3, 8, 9),
        kernel_shape=[3, 2],
        dilations=[2, 3],
        pads=[1, 2, 3, 1],
        strides=[2, 2],
        ceil_mode=1,
    ),
    case("Resize", real(1, 2, 5, 7), None, None, fixed([1, 2, 8, 3])),
    case("Resize", real(1, 2, 5, 7), None, None, fixed([1, 2, 1, 11]), mode="linear"),
    case(
        "LSTM",
        *(real(2, 3, 4), real(2, 20, 4), real(2, 20, 5), real(2, 40), None),
        *(real(2, 2, 5), real(2, 2, 5), real(2, 15)),
        outputs=3,
        direction="bidirectional",
        layout=1,
        clip=1.5,
        input_forget=1,
    ),
    case("GRU", real(3, 2, 4), real(1, 15, 4), real(1, 15, 5), real(1, 30), direction="reverse"),
    case("RNN", real(3, 2, 4), real(1, 5, 4), real(1, 5, 5), activations=["Relu"]),
    case("Expand", real(1, 1), fixed([1, 1])),
    case("Gemm", real(4, 9), fixed(real(9, 5)), alpha=np.inf),
    graph_case(
        "infinite-factor",
        "p = MatMul(x, w); y = Mul(p, c)",
        x=real(4, 9),
        w=fixed(real(9, 2)),
        c=fixed([2, -np.inf]),
    ),
    graph_case(
        "divides-a-constant",
        "s = ReduceSumSquare(x, axes); r = Sqrt(s); y = Div(c, r)",
        x=real(5, 33),
        axes=fixed([1]),
        c=fixed(3.0),
    ),
    graph_case("same-outputs", "y = Neg(x); z = Cast<to=1>(y)", ("y", "z"), x=real(5)),
]


@pytest.mark.parametrize("graph", SPECIAL_VALUES + EMPTY + FORMS)
def test_real_results_are_the_reference_s(graph):
    assert_agrees(graph, 2e-5)


@pytest.mark.parametrize("op", ["AveragePool", "LpPool", "MaxPool"])
def test_a_dilated_window_may_step_over_the_image(op):
    model = parse_model(f"""g (float[1, 2, h, w] x) => (float[1, 2, m, n] y) {{
        y = {op}<kernel_shape = [2, 3], dilations = [3, 4], pads = [2, 4, 2, 5]>(x)
    }}""").SerializeToString()
    delegated = Session(Model(model, runtime=strict_runtime()))
    reference = Session(Model(model, {"runtime.backends": "reference"}))
    for sizes in [(1, 1), (2, 7), (5, 3), (6, 6)]:
        feeds = {"x": real(1, 2, *sizes)}
        assert_close(delegated.run(feeds), reference.run(feeds), 2e-5)


@pytest.mark.parametrize("graph", HALF_VALUES)
def test_float16_rounds_and_overflows(graph):
    assert_agrees(graph)


def test_division_by_a_constant_rounds_once():
    assert_agrees(one_node("Div", real(500), fixed(255.0)))


@pytest.mark.parametrize("graph", INTEGERS)
def test_integers_keep_every_bit(graph):
    assert_agrees(graph)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (one_node("Gather", real(4, 2), np.array([0, 4])), "index 4 .* size 4"),
        (one_node("Gather", real(4, 2), np.array([-5], np.int32)), "index -5 .* size 4"),
        (one_node("Gather", real(4, 2), np.array([2**32])), "index 4294967296 .* size 4"),
        (one_node("Gather", real(4, 2), fixed([9])), "index 9 .* size 4"),
        (one_node("Gather", real(0, 2), np.array([0])), "no element"),
        (one_node("GatherElements", real(4), np.array([7])), "index 7 .* size 4"),
        (one_node("GatherND", real(9, 2), np.array([[8, 2]])), "index 2 .* size 2"),
        (one_node("ScatterND", real(4), np.array([[99]]), real(1)), "index 99 .* size 4"),
        (one_node("ScatterElements", real(4), np.array([-9]), real(1)), "index -9 .* size 4"),
    ],
)
def test_an_index_out_of_range_is_an_error(graph, message):
    with pytest.raises(TenonError, match=message):
        run_delegated(graph)


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (one_node("Div", whole(3), whole(3)), "the driver has no exact int64"),
        (one_node("Add", *[np.uint8([200])] * 2), "the driver's add takes no uint8"),
        (one_node("Neg", np.ones(3)), "the driver's input takes no float64"),
        (one_node("Det", real(3, 3)), "WebNN has no such operator"),
    ],
)
def test_what_cannot_be_made_right_is_declined(graph, reason):
    with pytest.raises(TenonError, match=reason):
        run_delegated(graph)
