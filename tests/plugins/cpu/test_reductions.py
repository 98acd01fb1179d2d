"""The cpu backend's reductions, scans and normalisations."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import assert_agrees, case, fixed, one_node, real, whole

REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "SumSquare", "L1", "L2"]
AXES = [[0], [1], [-1], [2, 3], [1, 2], [0, 2], [1, 3], [0, 1, 2, 3]]
LENGTHS = [1, 7, 16, 17, 65, 1500]
SPECIAL_ROWS = np.array(
    [[1, np.nan, 3], [np.nan, 2, 1], [-np.inf] * 3, [np.inf, 0, 1], [-np.inf, 0, 1], [1e30, 0, -1]],
    np.float32,
)
LONG_SPECIAL_ROWS = np.tile(SPECIAL_ROWS, (1, 13))

EXACT = [
    case(
        "ReduceProd",
        2 ** whole(5, 37, low=-1, high=1, dtype=np.int8).astype(np.float32),
        fixed([1]),
    ),
    *[
        case(op, whole(4, 6, 5, low=0, high=3, dtype=t), axis=axis, select_last_index=last)
        for op in ["ArgMax", "ArgMin"]
        for t, axis in [(np.float32, 1), (np.float32, -1), (np.int64, 0)]
        for last in (0, 1)
    ],
    *[case(op, SPECIAL_ROWS, axis=1, keepdims=0) for op in ["ArgMax", "ArgMin"]],
    *[
        case(op, rows, fixed([axis]))
        for op in ["ReduceMax", "ReduceMin"]
        for rows, axis in [(SPECIAL_ROWS, 1), (LONG_SPECIAL_ROWS, 1), (LONG_SPECIAL_ROWS.T, 0)]
    ],
    *[
        case(f"Reduce{name}", whole(3, 4, 5, dtype=t), fixed(axes))
        for name in ["Sum", "Max", "Min", "Prod"]
        for t, axes in [(np.int64, [1]), (np.int32, [0, 2])]
    ],
    *[
        case("CumSum", whole(3, 4, 5, dtype=t), fixed(axis), exclusive=exclusive, reverse=reverse)
        for t, axis in [(np.int64, 1), (np.float32, -1), (np.int32, 0)]
        for exclusive in (0, 1)
        for reverse in (0, 1)
    ],
]

ROUNDED = [
    *[
        case(f"Reduce{name}", real(2, 19, 3, 5), fixed(axes), keepdims=len(axes) % 2)
        for name in REDUCTIONS
        for axes in AXES
    ],
    *[case(f"Reduce{name}", real(2, 0, 3), fixed([1])) for name in REDUCTIONS],
    *[case(f"Reduce{name}", real(3, 4), noop_with_empty_axes=1) for name in REDUCTIONS],
    *[case("ReduceMean", real(3, length), fixed([-1])) for length in LENGTHS],
    case("ReduceMean", real(1, 130, 900), fixed([-1])),
    case("ReduceSum", real(3, 4)),
    case("ReduceSum", real()),
    case("ReduceSum", real(3, 4), np.array([0])),
    case("CumSum", real(2, 900, 3), np.array(1, np.int32)),
    *[
        softmax
        for op in ["Softmax", "LogSoftmax"]
        for softmax in [
            *[case(op, real(3, length, scale=5)) for length in LENGTHS],
            *[case(op, real(2, 19, 5, 37), axis=axis) for axis in range(4)],
            case(op, real(2, 0, 3), axis=1),
            case(op, real(12, 70, 130)),
            case(op, LONG_SPECIAL_ROWS),
            case(op, LONG_SPECIAL_ROWS.T, axis=0),
        ]
    ],
    *[case("LayerNormalization", real(3, n), fixed(real(n)), fixed(real(n))) for n in LENGTHS],
    case("LayerNormalization", real(2, 3, 4, 5), real(4, 5), axis=-2, outputs=3),
    case("LayerNormalization", real(2, 3, 4, 5), real(5), real(3, 1, 1), axis=1, epsilon=0.1),
    case("LayerNormalization", real(2, 200, 384), real(384), real(384)),
    case("LayerNormalization", real(0, 8), real(8)),
    *[case("RMSNormalization", real(2, 3, length), fixed(real(length))) for length in LENGTHS],
    case("InstanceNormalization", real(2, 19, 33), real(19), real(19)),
    case("InstanceNormalization", real(1, 70, 40, 41), fixed(real(70)), fixed(real(70))),
    *[
        case("GroupNormalization", real(2, 36, 5, 7), real(36), real(36), num_groups=groups)
        for groups in (1, 4, 36)
    ],
    case("GroupNormalization", real(3, 6), real(6), real(6), num_groups=2),
]


@pytest.mark.parametrize("graph", EXACT)
def test_exact(graph):
    assert_agrees(graph)


@pytest.mark.parametrize("graph", ROUNDED)
def test_rounded(graph):
    assert_agrees(graph, rtol=2e-5, atol=1e-5)


@pytest.mark.parametrize("op", ["LayerNormalization", "InstanceNormalization"])
def test_a_large_mean_does_not_swamp_the_variance(op):
    offset = whole(2, 64, 64, dtype=np.float32) + 10000
    assert_agrees(one_node(op, offset, real(64), real(64)), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_long_sum_does_not_drift(axis):
    tenths = np.full((1_000_000, 2) if axis == 0 else (2, 1_000_000), 0.1, np.float32)
    assert_agrees(one_node("ReduceSum", tenths, fixed([axis])), rtol=1e-5)
