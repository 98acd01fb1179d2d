"""The random operators' distributions, and what a seed fixes."""

import math

import numpy as np
import onnx
import pytest

from ops.nn.agreement import floats, open_session
from support.onnx_models import parse_model
from support.single_node import Node

COUNT = 40_000
ONES = np.ones(COUNT, np.float32)

DRAWS = [
    ("RandomNormal", [], {"shape": [64]}),
    ("RandomUniform", [], {"shape": [64]}),
    ("RandomNormalLike", [ONES[:64]], {}),
    ("RandomUniformLike", [ONES[:64]], {}),
    ("Bernoulli", [ONES[:64] / 2], {}),
    ("Multinomial", [floats([0, 0, 0])], {"sample_size": 64}),
    ("Dropout", [ONES[:64], None, True], {}),
]


def draws(node, calls=1, **settings):
    """The outputs of successive calls. The inputs are constants, which must not be folded."""
    session = open_session(node.model_and_feeds("constant")[0], **settings)
    return [list(session.run({}).values()) for _ in range(calls)]


def assert_follows(sample, cumulative):
    """The Kolmogorov-Smirnov test, at a significance of 0.001."""
    expected = np.array([cumulative(x) for x in np.sort(sample)])
    distance = np.abs(expected - np.arange(1, sample.size + 1) / sample.size).max()
    assert distance < 1.95 / math.sqrt(sample.size)
    assert abs(np.corrcoef(sample[1:], sample[:-1])[0, 1]) < 4 / math.sqrt(sample.size)


def assert_frequency(events, probability):
    assert abs(events.mean() - probability) <= 4 * math.sqrt(probability / events.size)


def test_normal():
    parameters = {"mean": 3.0, "scale": 2.0}
    for node in [
        Node("RandomNormal", shape=[COUNT], **parameters),
        Node("RandomNormalLike", ONES, **parameters),
    ]:
        [[y]] = draws(node, seed=1)
        assert_follows(y, lambda x: (1 + math.erf((x - 3) / 2 / math.sqrt(2))) / 2)


def test_uniform():
    parameters = {"low": -1.0, "high": 3.0, "dtype": onnx.TensorProto.DOUBLE}
    for node in [
        Node("RandomUniform", shape=[COUNT], **parameters),
        Node("RandomUniformLike", ONES.astype(np.int8), **parameters),
    ]:
        [[y]] = draws(node, seed=2)
        assert y.dtype == np.float64
        assert -1 <= y.min() < y.max() < 3
        assert_follows(y, lambda x: (x + 1) / 4)


def test_bernoulli():
    chances = floats(0, 0.1, 0.7, 1)
    [[y]] = draws(Node("Bernoulli", np.outer(chances, ONES), dtype=onnx.TensorProto.BOOL), seed=3)
    assert y.dtype == bool
    assert y[-1].all()
    for row, chance in zip(y, chances, strict=True):
        assert_frequency(row, chance)


def test_multinomial():
    logits = floats([1000, 1001, -np.inf], [-np.inf, 0, 0])
    [[y]] = draws(Node("Multinomial", logits, sample_size=COUNT), seed=4)
    assert (y.dtype, y.shape) == (np.int32, (2, COUNT))
    chances = [[1 / (1 + math.e), math.e / (1 + math.e), 0], [0, 0.5, 0.5]]
    for (row, label), chance in np.ndenumerate(chances):
        assert_frequency(y[row] == label, chance)


def test_dropout_scales_what_it_keeps():
    [[y, mask]] = draws(Node("Dropout", 3 * ONES, np.float32(0.25), True, outputs=2), seed=5)
    assert_frequency(mask, 0.75)
    np.testing.assert_array_equal(y, 4 * mask)


@pytest.mark.parametrize(("op", "inputs", "attributes"), DRAWS, ids=[op for op, *_ in DRAWS])
def test_the_runtime_seed_fixes_the_series_of_calls(op, inputs, attributes):
    node = Node(op, *inputs, **attributes)
    first, second = draws(node, calls=2, seed=7)
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(draws(node, calls=2, seed=7), [first, second])
    assert not np.array_equal(draws(node, seed=8), [first])


@pytest.mark.parametrize(("op", "inputs", "attributes"), DRAWS, ids=[op for op, *_ in DRAWS])
def test_a_nodes_seed_overrides_the_runtimes(op, inputs, attributes):
    seed_type = int if op == "Dropout" else float
    node, other = (Node(op, *inputs, seed=seed_type(seed), **attributes) for seed in [1, 2])
    np.testing.assert_array_equal(draws(node, seed=7), draws(node, seed=8))
    assert not np.array_equal(draws(node), draws(other))


def test_equal_nodes_draw_different_numbers():
    model = parse_model("""g () => (float[64] a, float[64] b) {
        a = RandomUniform <shape = [64]> ()
        b = RandomUniform <shape = [64]> ()
    }""")
    results = open_session(model, seed=1).run({})
    assert np.intersect1d(results["a"], results["b"]).size == 0
