"""Who runs each node, how nodes are grouped, and what happens when a backend fails."""

import numpy as np
import pytest

from tenon_ctypes import TenonError

X = np.linspace(-2, 2, 6, dtype=np.float32)
KEEP_ISLANDS = {"runtime.min_island_nodes": 0}
MIXED = "g (float[n] x) => (float[n] y) { a = Add(x, x) b = Tanh(a) c = Mul(b, a) y = Tanh(c) }"


def test_a_declined_node_falls_back_with_the_reason(load):
    loaded = load(MIXED, "testdev", KEEP_ISLANDS | {"runtime.fallback": True})
    loaded.check(x=X)
    assert loaded.sites() == [
        ("Add", "testdev"),
        ("Tanh", "cpu"),
        ("Mul", "testdev"),
        ("Tanh", "cpu"),
    ]
    assert loaded.model.placement()[1].reason.startswith("testdev: not one of its operators")
    moves = [(step["value"], step["to"]) for step in loaded.steps("transfer")]
    assert moves == [("x", "testdev"), ("a", "host"), ("b", "testdev"), ("c", "host")]


def test_strict_mode_lists_every_declined_node(load):
    with pytest.raises(TenonError, match=r"(?s)decline 2 nodes.*\(Tanh\): testdev.*\(Tanh\)"):
        load(MIXED, "testdev")


def test_a_backend_gets_the_decomposition_of_what_it_declines(load):
    loaded = load("g (float[n] x) => (float[n] y) { y = Relu(x) }", "testdev,cpu")
    loaded.check(x=X)
    assert loaded.sites() == [("Max", "testdev")]


def test_a_decomposition_is_kept_only_if_every_piece_is_taken(load):
    loaded = load("g (float[n] x) => (float[n] y) { y = HardSwish(x) }", "testdev,cpu")
    loaded.check(x=X)
    assert loaded.sites() == [("HardSwish", "cpu")]


def test_interleaved_branches_make_few_partitions(load):
    text = """g (float[n] x) => (float[n] y) {
        a = Add(x, x) p = Tanh(x) b = Mul(a, a) q = Tanh(p) c = Add(b, a) y = Sub(c, q) }"""
    loaded = load(text, "testdev,cpu")
    loaded.check(x=X)
    partitions = [(step["backend"], len(step["nodes"])) for step in loaded.steps("partition")]
    assert partitions == [("testdev", 3), ("cpu", 3)]


def test_a_small_island_is_folded_into_its_neighbour(load):
    loaded = load(MIXED, "testdev,cpu")
    loaded.check(x=X)
    assert {backend for _, backend in loaded.sites()} == {"cpu"}
    assert "too little work" in loaded.model.placement()[0].reason
    assert loaded.session.counters().transfers == 0


def test_shape_arithmetic_is_never_offered(load):
    text = """g (float[n] x) => (float[n] y) {
        size = Size(x) real = Cast<to = 1>(size) root = Sqrt(real) y = Mul(x, root) }"""
    loaded = load(text, "testdev")
    loaded.check(x=X)
    loaded.check(x=X[:4])
    assert loaded.sites()[-2:] == [("Sqrt", "host"), ("Mul", "testdev")]


def test_a_failed_compile_partitions_again_without_that_backend(load):
    broken = KEEP_ISLANDS | {"testdev.broken_compiler": True}
    loaded = load(MIXED, "testdev,cpu", broken)
    loaded.check(x=X)
    assert {backend for _, backend in loaded.sites()} == {"cpu"}
    with pytest.raises(TenonError, match="testdev failed to compile: the compiler is broken"):
        load("g (float[n] x) => (float[n] y) { y = Add(x, x) }", "testdev", broken)


def test_a_failed_bind_leaves_the_session_usable(load):
    loaded = load(MIXED, "testdev,cpu", KEEP_ISLANDS | {"testdev.largest_input": 4})
    with pytest.raises(TenonError, match="backend testdev: the input is too large"):
        loaded.session.run({"x": X})
    loaded.check(x=X[:4])


def test_an_error_in_queued_work_reaches_the_caller(load):
    text = "g (float[n] x, int64[k] at) => (float[k] y) { y = Gather(x, at) }"
    loaded = load(text, "testdev")
    with pytest.raises(TenonError, match="Gather index is out of range"):
        loaded.session.run({"x": X, "at": np.array([1, 99])})
    loaded.check(x=X, at=np.array([1, 5]))


@pytest.mark.parametrize("backends", ["cpu", "reference"])
def test_a_decomposed_node_still_checks_its_shapes(load, backends):
    """Its pieces alone would broadcast the one channel to four."""
    text = """g (float[1, c, 2] x, float[k] p) => (float[] y) {
        y = InstanceNormalization(x, p, p) }"""
    loaded = load(text, backends)
    loaded.check(x=X.reshape(1, 3, 2), p=X[:3])
    with pytest.raises(TenonError, match=r"\(InstanceNormalization\): .*[14].*[14]"):
        loaded.session.run({"x": X[:2].reshape(1, 1, 2), "p": X[:4]})


def test_a_backend_never_sees_equal_ids_with_unequal_sizes(load):
    """Reshape reads the 0 in [m, 3] as "keep the size", which no load can foresee."""
    text = """g (float[n, 3] x, float[m, 3] w) => (float[] y, float[] z) {
        shape = Shape(w) y = Reshape(x, shape) z = Add(w, w) }"""
    session = load(text, "cpu").session
    with pytest.raises(TenonError, match=r"would have shape \[\d, 3\], but the model implies"):
        session.run({"x": X.reshape(2, 3), "w": np.zeros((0, 3), np.float32)})
