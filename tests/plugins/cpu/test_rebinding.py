"""A session infers again only what a new shape changes, and must still answer like a new one."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import real
from support.onnx_models import parse_model
from tenon_ctypes import Model, Session, TenonError

SETTINGS = {"runtime.backends": "cpu", "runtime.shape_cache": 1, "model.dim_names": False}

GROWING_CACHE = """
g (float[n, 4] x, float[m, 4] past, int64[2] shape) => (float[] present, float[] y, float[] z) {
  present = Concat<axis = 0>(past, x)
  keys = Transpose(present)
  scores = MatMul(x, keys)
  mixed = MatMul(scores, present)
  y = Reshape(mixed, shape)
  sizes = Shape(scores)
  ones = ConstantOfShape<value = float[1] {1}>(sizes)
  z = Add(scores, ones)
}"""

TWO_STAGES = """
g (float[n] x, float[m] other) => (float[] y) {
  joined = Concat<axis = 0>(x, other)
  found = NonZero(x)
  picked = Gather(joined, found)
  row = Flatten<axis = 0>(joined)
  y = Concat<axis = 1>(picked, row)
}"""


def session_of(text):
    return Session(Model(parse_model(text).SerializeToString(), SETTINGS))


def assert_attends(session, tokens, past_tokens, shape):
    x, past = real(tokens, 4), real(past_tokens, 4)
    outputs = session.run({"x": x, "past": past, "shape": np.array(shape)})
    present = np.concatenate([past, x])
    scores = x @ present.T
    expected = {"present": present, "y": (scores @ present).reshape(shape), "z": scores + 1}
    for name, array in expected.items():
        np.testing.assert_allclose(outputs[name], array, atol=1e-4, strict=True)


def test_each_input_may_change_alone():
    session = session_of(GROWING_CACHE)
    for call in [(3, 0, [-1, 2]), (1, 3, [-1, 2]), (1, 4, [-1, 2]), (1, 4, [4, 1]), (2, 3, [4, 2])]:
        assert_attends(session, *call)


def test_a_refused_shape_leaves_nothing_behind():
    session = session_of(GROWING_CACHE)
    assert_attends(session, 1, 2, [2, 2])
    with pytest.raises(TenonError, match="Reshape"):
        assert_attends(session, 3, 5, [2, 2])
    assert_attends(session, 3, 5, [6, 2])


def test_stages_may_change_in_turn():
    session = session_of(TWO_STAGES)
    for values, length in [([1, 0], 2), ([1, 1], 2), ([1, 1], 3), ([0, 1, 1], 2), ([0, 1, 1], 5)]:
        x, other = np.array(values, np.float32), real(length)
        expected = np.concatenate([x[x != 0], x, other])[None]
        np.testing.assert_array_equal(session.run({"x": x, "other": other})["y"], expected)


def test_outputs_of_a_call_outlive_later_calls():
    session = session_of(GROWING_CACHE)
    rows = real(3008, 4)
    caches = [rows[:3000]]
    for token in rows[3000:, None]:
        caches.append(
            session({"x": token, "past": caches[-1], "shape": np.array([1, 4])})["present"]
        )
    del session
    for length, cache in enumerate(caches, 3000):
        np.testing.assert_array_equal(cache, rows[:length], strict=True)
