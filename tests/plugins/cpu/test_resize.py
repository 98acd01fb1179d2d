"""The cpu backend's Resize."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import assert_agrees, case, fixed, real, whole

COORDINATE_MODES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
FILTERS = [
    {"mode": "linear"},
    *[{"nearest_mode": m} for m in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]],
]
TARGETS = [
    ((2, 19, 5, 10), [fixed([1, 1, 2.0, 0.7])]),
    ((1, 3, 6, 1), [None, fixed([1, 3, 1, 4])]),
    ((2, 2, 9), [None, np.array([2, 2, 31])]),
]

CASES = [
    *[
        case("Resize", real(*shape), None, *target, coordinate_transformation_mode=mode, **filter)
        for shape, target in TARGETS
        for mode in COORDINATE_MODES
        for filter in FILTERS
    ],
    case("Resize", real(1, 24, 60, 60), None, fixed([2.0, 1.5]), axes=[-1, 2], mode="linear"),
    case("Resize", real(1, 5, 1, 1), None, None, fixed([1, 5, 3, 4]), mode="linear"),
    case("Resize", real(3, 4), None, fixed([1.0, 1.1]), mode="linear"),
    case("Resize", np.array([1, np.inf, 2], np.float32), None, fixed([3.0]), mode="linear"),
    case("Resize", whole(2, 5, 3, dtype=np.int8), None, fixed([2, 0.5, 3])),
]


@pytest.mark.parametrize("graph", CASES)
def test_agrees_with_reference(graph):
    assert_agrees(graph, atol=1e-6)
