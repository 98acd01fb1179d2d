"""What the shape rules know at load, for an input of shape [n, t, 12]."""

import itertools
import json

import numpy as np
import onnx
import pytest

from support.onnx_models import parse_model
from support.single_node import INT64_MAX, INT64_MIN, ramp, run_model

SIZES = """
    shape = Shape(x)
    n = Shape<end = 1>(x)
    t = Shape<start = 1, end = 2>(x)
"""
CONSTANTS = f"""
    int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] three = {{3}},
    int64[1] rest = {{-1}}, int64[1] last = {{{INT64_MAX}}}, int64[1] first = {{{INT64_MIN}}},
    int64[1] last32 = {{{2**31 - 1}}}, int64[4] heads = {{0, 0, 3, -1}}, int64[2] pads = {{1, 2}}
"""

EXPECTED = {
    "y = Reshape(x, heads)": "n, t, 3, 4",
    "s = Concat<axis = 0>(rest, three) y = Reshape(x, s)": "4*n*t, 3",
    "s = Concat<axis = 0>(t, rest) y = Reshape(x, s)": "t, 12*n",
    "s = ReduceProd(shape) y = Reshape(x, s)": "12*n*t",
    "y = Flatten<axis = 2>(x)": "n*t, 12",
    "y = Slice(x, zero, last, one)": "n, t, 12",
    "y = Slice(x, zero, last32, one)": "n, t, 12",
    "y = Slice(x, rest, first, two, rest)": "n, t, 12",
    "y = Slice(x, zero, t, two)": "n, t, min(t, 12)",
    "y = Slice(x, rest, last, one)": "n, min(t, 1), 12",
    "y = Concat<axis = 1>(x, x)": "n, 2*t, 12",
    "z = Concat<axis = 1>(x, x) y = Slice(z, t, last, one)": "n, t, 12",
    "z = Concat<axis = 1>(x, x) w, y = Split<axis = 1, num_outputs = 2>(z)": "n, t, 12",
    'y = Pad(x, pads, "", one)': "n, t + 3, 12",
    "s = Concat<axis = 0>(two, n, one) y = Tile(x, s)": "2*n, n*t, 12",
    "a = Squeeze(zero) b = Squeeze(t) c = Squeeze(one) r = Range(a, b, c) y = Cast<to = 1>(r)": "t",
    "s = Gather(shape, pads) y = ConstantOfShape(s)": "t, 12",
    "a = Cast<to = 6>(shape) b = Add(a, a) s = Cast<to = 7>(b) y = ConstantOfShape(s)": (
        "2*n, 2*t, 24"
    ),
    "a = Mul(t, three) b = Mod(a, three) s = Div(a, three) c = Add(s, b) y = ConstantOfShape(c)": (
        "t"
    ),
    # PyTorch's expand.
    "a = Concat<axis = 0>(t, rest, rest, rest) b = Equal(a, rest) s = Where(b, one, a) "
    "y = Expand(x, s)": "t, n, t, 12",
}


def model_of(body):
    return parse_model(f"g (float[n, t, 12] x) => (y) <{CONSTANTS}> {{ {SIZES} {body} }}")


@pytest.fixture
def inferred_shape(tenon, tmp_path):
    def infer(body):
        onnx.save(model_of(body), tmp_path / "model.onnx")
        result = tenon("inspect", tmp_path / "model.onnx", "--json", "--backend", "reference")
        assert result.returncode == 0, result.stderr
        return ", ".join(map(str, json.loads(result.stdout)["outputs"][0]["shape"]))

    return infer


@pytest.mark.parametrize("body", EXPECTED)
def test_shape_is_known_at_load(inferred_shape, body):
    assert inferred_shape(body) == EXPECTED[body]


def evaluate(expression, **sizes):
    functions = {"floor_div": int.__floordiv__, "min": min, "max": max}
    return eval(expression, functions, sizes)


@pytest.mark.parametrize("step", ["one", "two", "rest"])
def test_symbolic_slices_hold_for_every_size(inferred_shape, step):
    """The bound `n - 2` may have either sign."""
    bounds = ["first", "rest", "one", "last", "either"]
    for start, end in itertools.product(bounds, bounds):
        body = f"either = Sub(n, two) y = Slice(x, {start}, {end}, one, {step})"
        shape = inferred_shape(body)
        for n, t in itertools.product(range(5), range(4)):
            values = {"first": INT64_MIN, "rest": -1, "one": 1, "two": 2, "last": INT64_MAX}
            values["either"] = n - 2
            # Unlike Python, ONNX starts a backward slice from before the axis at element 0.
            kept = range(t)[max(values[start], -t) : values[end] : values[step]]
            assert evaluate(shape, n=n, t=t) == (n, len(kept), 12), (body, shape)


@pytest.mark.parametrize(
    ("operation", "function"),
    [
        ("Div", lambda a, b: np.trunc(a / b)),
        ("Mod", np.mod),
        ("Mod<fmod = 1>", np.fmod),
        ("Min", np.minimum),
    ],
)
def test_tracked_arithmetic_holds_for_both_signs(inferred_shape, operation, function):
    for divisor in (2, -2):
        body = f"""
            a = Sub(n, t)
            b = Constant<value_ints = [{divisor}]>()
            c = {operation}(a, b)
            nine = Mul(three, three)
            s = Add(c, nine)
            y = ConstantOfShape(s)
        """
        shape = inferred_shape(body)
        for n, t in itertools.product(range(6), range(6)):
            assert evaluate(shape, n=n, t=t) == function(n - t, divisor) + 9, shape
        assert (
            run_model(model_of(body), {"x": ramp(1, 4, 12)})["y"].size == function(-3, divisor) + 9
        )
