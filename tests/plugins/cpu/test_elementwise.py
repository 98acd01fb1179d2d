"""The cpu backend's elementwise operators, alone and fused into chains."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import (
    EDGE_VALUES,
    assert_agrees,
    case,
    fixed,
    flags,
    graph_case,
    one_node,
    real,
    run,
    whole,
)

WIDE_RANGE = np.concatenate([EDGE_VALUES, real(301, scale=0.01), real(300), real(300, scale=8)])
LEFT, RIGHT = EDGE_VALUES[:, None], EDGE_VALUES[None, :]
INTEGERS = [np.int32, np.int64]
COMPARISONS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
CAST_TYPES = {np.float32: 1, np.uint8: 2, np.int8: 3, np.int32: 6, np.int64: 7, np.bool_: 9}
BROADCASTS = [
    *[((size,), (size,)) for size in (0, 1, 7, 16, 17, 1025)],
    ((), ()),
    ((), (2, 3, 5)),
    ((5, 1), (1, 33)),
    ((700, 3), (3,)),
    ((3, 2500), (3, 1)),
    ((2, 0, 3), (2, 1, 3)),
    ((2, 19, 5, 7), (19, 1, 1)),
    ((2, 19, 5, 7), (2, 19, 1, 1)),
    ((2, 19, 5, 7), (7,)),
    ((1, 4, 1, 7), (3, 4, 5, 1)),
    ((1, 3, 6), (2, 5, 3, 6)),
    ((2, 1, 3, 1, 2, 1), (2, 1, 3, 1, 4)),
    ((1, 40, 61, 59), (1, 40, 61, 59)),
]


def unary(names):
    return [case(op, WIDE_RANGE) for op in names.split()]


def extremes(dtype):
    limits = np.iinfo(dtype)
    return np.array([limits.min, -7, -2, -1, 0, 1, 3, 8, limits.max], dtype)


def pairs(dtype):
    return extremes(dtype)[:, None], extremes(dtype)[None, :]


EXACT = [
    *unary("Abs Neg Relu Sign Floor Ceil Round Sqrt Reciprocal IsNaN IsInf"),
    case("IsInf", WIDE_RANGE, detect_negative=0),
    case("IsInf", WIDE_RANGE, detect_positive=0),
    case("ThresholdedRelu", WIDE_RANGE, alpha=0.5),
    *[case(op, LEFT, RIGHT) for op in ["Add", "Sub", "Mul", "Div", "Min", "Max", *COMPARISONS]],
    case("PRelu", np.tile(LEFT, (1, 3)), fixed([0.25, -2.0, 1.0])),
    *[case("Sub", real(*left), real(*right)) for left, right in BROADCASTS],
    case("Mul", real(2, 19, 5, 7), fixed(real(19, 1, 1))),
    case("Add", real(2, 19, 5, 7), fixed(real(19, 5, 7))),
    case("Max", real(4, 1), real(5), real(3, 1, 1)),
    case("Min", real(4)),
    case("Clip", WIDE_RANGE, fixed(-1.0), fixed(2.0)),
    case("Clip", WIDE_RANGE, None, real()),
    case("Clip", WIDE_RANGE, real()),
    case("Clip", WIDE_RANGE),
    case("Clip", WIDE_RANGE, fixed(2.0), fixed(1.0)),
    case("Clip", whole(40), fixed(-2), fixed(3)),
    *[
        case(op, *pairs(dtype))
        for op in ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", *COMPARISONS]
        for dtype in INTEGERS
    ],
    *[case("Mod", *pairs(dtype), fmod=1) for dtype in INTEGERS],
    *[case(op, extremes(dtype)) for op in ["Neg", "Abs"] for dtype in INTEGERS],
    *[case(op, flags(3, 1, 67), flags(5, 67)) for op in ["And", "Or", "Xor", "Equal"]],
    case("Not", flags(131)),
    case("Where", flags(2, 1, 1, 37), real(2, 3, 5, 37), fixed(-np.inf)),
    case("Where", flags(5, 1), whole(1, 9), whole(5, 9)),
    case("Where", flags(70), flags(70), flags(1)),
    case("Where", flags(5, 37), whole(5, 1, dtype=np.int16), whole(37, dtype=np.int16)),
    *[
        case("Cast", whole(77, low=0, high=5, dtype=source), to=to)
        for source in CAST_TYPES
        for to in CAST_TYPES.values()
    ],
    *[case("Cast", real(77, scale=20), to=to) for to in (3, 6, 7)],
    *[case("Cast", WIDE_RANGE, to=to) for to in (2, 6, 7, 9)],
    *[case("Cast", extremes(np.int64), to=to) for to in (1, 2, 6, 9)],
]

ROUNDED = [
    *unary("Exp Log Sin Cos Atan Tanh Erf Sigmoid Softplus Softsign Mish"),
    *unary("Gelu Swish HardSigmoid HardSwish LeakyRelu Elu Selu Celu"),
    case("Gelu", WIDE_RANGE, approximate="tanh"),
    case("HardSigmoid", WIDE_RANGE, alpha=0.3, beta=0.4),
    *[case(op, WIDE_RANGE, alpha=1.7) for op in ["Swish", "LeakyRelu", "Elu", "Celu"]],
    *[case("Pow", WIDE_RANGE, fixed(power)) for power in (2.0, 3.0, 0.5, -1.0, 1.0, 1.3)],
    case("Pow", WIDE_RANGE, fixed(2)),
    case("Pow", LEFT, RIGHT),
    case("Sum", real(4, 1), real(5), real(3, 1, 1)),
    case("Mean", real(4, 1), real(5), real(3, 1, 1)),
    *[
        case("BatchNormalization", x, *map(wrap, [real(19), real(19), real(19), real(19) ** 2 + 1]))
        for x, wrap in [(real(2, 19, 5, 7), fixed), (real(2, 19, 5), fixed), (real(3, 19), fixed)]
    ],
    graph_case(
        "snake",
        "a = Mul(k, x); s = Sin(a); p = Pow(s, two); q = Div(p, k); y = Add(x, q)",
        x=real(1, 21, 1500),
        k=fixed(real(1, 21, 1) ** 2 + 1),
        two=fixed(2.0),
    ),
    graph_case(
        "shared and visible intermediates",
        "a = Add(x, z); b = Mul(a, a); c = Tanh(b); d = Sub(c, a); y = Mul(d, b)",
        outputs=["c", "y"],
        x=real(2, 5, 9, 4),
        z=real(4),
    ),
    graph_case(
        "a small operand computed for a large one",
        "a = Exp(s); b = Sqrt(a); c = Div(x, b); y = Relu(c)",
        x=real(6, 1100),
        s=real(6, 1),
    ),
    graph_case(
        "types that change along the chain",
        "f = Cast<to=1>(n); m = Less(f, x); k = Not(m); w = Where(k, n, one); y = Cast<to=6>(w)",
        x=real(3, 700),
        n=whole(3, 700, low=-1, high=1),
        one=fixed(5),
    ),
    graph_case(
        "more inputs than one kernel takes",
        ";".join(f"s{i + 1} = Sub(s{i}, x{i})" for i in range(30)),
        outputs=["s30"],
        s0=fixed(np.full((3, 40), 100.0)),
        **{f"x{i}": real(3, 40) for i in range(30)},
    ),
]


@pytest.mark.parametrize("graph", EXACT)
def test_exact(graph):
    assert_agrees(graph)


@pytest.mark.parametrize("graph", ROUNDED)
def test_rounded(graph):
    assert_agrees(graph, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("op", ["Exp", "Log", "Sin", "Atan", "Tanh", "Erf", "Sigmoid", "Softplus"])
def test_small_results_keep_their_relative_accuracy(op):
    small = np.geomspace(1e-30, 0.5, 50, dtype=np.float32)
    values = np.concatenate([small, -small, -np.arange(1, 80, dtype=np.float32)])
    assert_agrees(one_node(op, values), rtol=1e-5)


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_integer_division_by_zero_gives_zero(op):
    assert run(one_node(op, np.array([7, 0, -7]), np.array([0, 0, 0])))["y0"].tolist() == [0, 0, 0]
