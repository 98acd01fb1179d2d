"""The types that C++ lacks, against ml_dtypes."""

import ml_dtypes
import numpy as np
import onnx
import pytest

from support.onnx_models import parse_model
from support.single_node import run_model

SMALL_FLOATS = [
    np.float16,
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float4_e2m1fn,
]
PACKED_INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]


def through(dtype, x, attributes="", steps="moved = Identity(narrow)"):
    """Casts float32 to a type, applies the steps, and casts back."""
    number = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    text = f"""g (float[n] x) => (float[m] y) {{
        narrow = Cast<to = {number} {attributes}>(x)
        {steps}
        y = Cast<to = 1>(moved)
    }}"""
    return run_model(parse_model(text, opset=25), {"x": x})["y"]


def values_and_ties(dtype):
    """Every finite value, each point halfway between two, and the neighbours of those."""
    codes = np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{np.dtype(dtype).itemsize}")
    with np.errstate(invalid="ignore", over="ignore"):
        values = codes.view(dtype).astype(np.float64)
        values = np.unique(values[np.isfinite(values)])
        beyond = 2 * values[-1] - values[-2]
        values = np.concatenate([[-beyond], values, [beyond]])
        ties = ((values[1:] + values[:-1]) / 2).astype(np.float32)
        near = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
        return np.concatenate([values, ties, *near, [-0.0, np.inf, -np.inf]]).astype(np.float32)


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("dtype", SMALL_FLOATS)
def test_rounds_to_nearest_even(dtype):
    x = values_and_ties(dtype)
    with np.errstate(over="ignore"):
        expected = x.astype(dtype).astype(np.float32)
    assert_identical(through(dtype, x, ", saturate = 0"), expected)


@pytest.mark.parametrize("dtype", SMALL_FLOATS[2:])
def test_saturates(dtype):
    x = values_and_ties(dtype)
    largest = np.float32(ml_dtypes.finfo(dtype).max)
    expected = np.clip(x, -largest, largest).astype(dtype).astype(np.float32)
    assert_identical(through(dtype, x), expected)


@pytest.mark.parametrize(
    ("mode", "saturate", "expected"),
    [
        ("up", 1, [2.0**-127, 1, 2, 2, 2.0**127, np.nan]),
        ("down", 1, [2.0**-127, 1, 1, 1, 2.0**127, np.nan]),
        ("nearest", 0, [np.nan, 1, 1, 2, np.nan, np.nan]),
    ],
)
def test_exponent_only_type(mode, saturate, expected):
    x = np.float32([0, 1, 1.25, 1.5, np.inf, np.nan])
    attributes = f', round_mode = "{mode}", saturate = {saturate}'
    assert_identical(through(ml_dtypes.float8_e8m0fnu, x, attributes), np.float32(expected))


@pytest.mark.parametrize("dtype", PACKED_INTEGERS)
def test_packed_elements_move_one_by_one(dtype):
    x = np.arange(-7, 8, dtype=np.float32)
    steps = """
        shape = Constant<value_ints = [3, 5]>()
        matrix = Reshape(narrow, shape)
        turned = Transpose(matrix)
        all = Constant<value_ints = [-1]>()
        moved = Reshape(turned, all)
    """
    expected = x.astype(np.int8).astype(dtype).astype(np.float32).reshape(3, 5).T.ravel()
    assert_identical(through(dtype, x, steps=steps), expected)
