"""Sizes that only a run reveals, control flow on a device, and what a session reuses."""

import numpy as np
import pytest

from tenon_ctypes import TenonError

X = np.array([0, 1.5, 0, -2, 3, 0], np.float32)

NON_ZERO = """g (float[n] x) => (float[1, k] y) {
    doubled = Add(x, x) at = NonZero(doubled) picked = Gather(x, at) y = Tanh(picked) }"""

LOOP = """g (float[n] x, float[n] step, int64 trips) => (float[n] y) {
    half = Tanh(x)
    last = Loop(trips, , half) <body = b (int64 i, bool go, float[n] v) => (bool go, float[n] w) {
        rate = Constant<value = float {0.5}>()
        scaled = Mul(v, rate)
        w = Add(scaled, step)
    }>
    y = Tanh(last) }"""


@pytest.mark.parametrize(
    ("device_ops", "sites"),
    [
        ("Add NonZero Gather", ["testdev", "testdev", "testdev", "cpu"]),
        ("Add Gather", ["testdev", "cpu", "testdev", "cpu"]),
        ("NonZero", ["cpu", "testdev", "cpu", "cpu"]),
    ],
)
def test_non_zero_feeds_gather_across_backends(load, device_ops, sites):
    loaded = load(
        NON_ZERO, "testdev,cpu", {"testdev.ops": device_ops, "runtime.min_island_nodes": 0}
    )
    assert [backend for _, backend in loaded.sites()] == sites
    assert len(loaded.model.describe()["plan"]["stages"]) == 2
    for x in (X, np.ones(6, np.float32), np.zeros(6, np.float32), X[:4], X):
        loaded.check(x=x)


def test_a_loop_keeps_its_tensors_on_the_device(load):
    loaded = load(LOOP, "testdev,cpu")
    assert {("Mul", "testdev"), ("Add", "testdev"), ("Tanh", "cpu")} < set(loaded.sites())
    loaded.check(x=X, step=X + 1, trips=np.array(3))
    warm = loaded.session.counters()
    loaded.check(x=X, step=X - 1, trips=np.array(200))
    after = loaded.session.counters()
    assert after.transfers - warm.transfers == 3  # the first value and `step` go up, the last down
    assert (after.binds, after.allocations) == (warm.binds, warm.allocations)
    loaded.check(x=X[:2], step=X[:2], trips=np.array(0))


@pytest.mark.parametrize("backends", ["testdev,cpu", "cpu", "reference"])
def test_a_carried_tensor_may_grow(load, backends):
    text = """g (float[2] x, int64 trips) => (float[m] y, float[t] sums) {
        y, sums = Loop(trips, , x) <body = b (int64 i, bool go, float[k] v)
                                       => (bool go, float[l] w, float sum) {
            longer = Concat<axis = 0>(v, x)
            w = Add(longer, longer)
            sum = ReduceSum<keepdims = 0>(v)
        }> }"""
    loaded = load(text, backends, {"runtime.shape_cache": 4})
    for trips in (40, 1, 0, 5):
        loaded.check(x=X[3:5], trips=np.array(trips))


@pytest.mark.parametrize("backends", ["cpu", "reference"])
def test_a_loop_counter_may_decide_a_shape(load, backends):
    text = """g (float[n] x, int64 trips) => (float[t] sums) {
        sums = Loop(trips, "") <body = b (int64 i, bool go) => (bool go, float sum) {
            zero = Constant<value = int64[1] {0}>()
            end = Unsqueeze(i, zero)
            head = Slice(x, zero, end)
            sum = ReduceSum<keepdims = 0>(head)
        }> }"""
    loaded = load(text, backends)
    loaded.check(x=X, trips=np.array(6))
    assert ("Unsqueeze", "host") in loaded.sites()


def test_a_branch_that_cannot_run_fails_only_if_it_is_taken(load):
    text = """g (float[6] x, bool odd) => (float[] y) {
        y = If(odd) <
            then_branch = t () => (float[] a) {
                shape = Constant<value = int64[1] {5}>()
                a = Reshape(x, shape) },
            else_branch = e () => (float[] b) { b = Neg(x) }> }"""
    session = load(text, "cpu").session
    with pytest.raises(TenonError, match=r"\(If\).*\(Reshape\)"):
        session.run({"x": X, "odd": np.array(True)})
    np.testing.assert_array_equal(session.run({"x": X, "odd": np.array(False)})["y"], -X)


def test_the_elements_of_a_shape_operand_are_part_of_the_key(load):
    loaded = load("g (float[6] x, int64[2] s) => (float[a, b] y) { y = Reshape(x, s) }", "cpu")
    for shape in ([2, 3], [3, 2], [2, 3]):
        loaded.check(x=X, s=np.array(shape))
    assert loaded.session.counters().binds == 2


def test_the_cache_of_bound_shapes_is_bounded(load):
    loaded = load(
        "g (float[n] x) => (float[n] y) { y = Neg(x) }", "cpu", {"runtime.shape_cache": 2}
    )
    for size in (1, 2, 1, 3, 1, 2):
        loaded.check(x=X[:size])
    assert loaded.session.counters().binds == 4  # 3 pushes out 2, the least recently used


def test_tensors_that_are_never_alive_together_share_memory(load):
    chain = " ".join(f"v{index + 1} = Tanh(v{index})" for index in range(10))
    loaded = load(f"g (float[n] v0) => (float[n] v10) {{ {chain} }}", "reference")
    loaded.check(v0=X)
    assert [slot["size"] for slot in loaded.model.describe()["plan"]["memory"]] == ["4*n", "4*n"]


TWO_OUTPUTS = """g (float[n] x, float[n] w) => (float[n] y, float[n] z) {
    hidden = Tanh(x) y = Neg(hidden) z = Mul(x, w) }"""


def test_only_the_chosen_outputs_are_computed(load):
    session = load(TWO_OUTPUTS, "reference").session
    session.set_profiling(True)
    np.testing.assert_array_equal(session.run({"x": X, "w": X}, ["z"])["z"], X * X)
    assert [timing.op for timing in session.timings()] == ["Mul"]
    session.run({})
    assert sorted(timing.op for timing in session.timings()) == ["Mul", "Neg", "Tanh"]


def test_a_load_may_choose_inner_values_and_pin_placeholders(load):
    loaded = load(TWO_OUTPUTS, "cpu", {"model.outputs": "hidden", "dims.n": 6})
    outputs = loaded.session.run({"x": X, "w": X})
    np.testing.assert_allclose(outputs["hidden"], np.tanh(X), rtol=1e-5)
    assert loaded.model.describe()["placeholders"] == []
    with pytest.raises(TenonError, match=r"expected float32\[6\], got float32\[2\]"):
        loaded.session.run({"x": X[:2]})
    with pytest.raises(TenonError, match="no placeholder 'm'; it has n"):
        load(TWO_OUTPUTS, "cpu", {"hints.m": 6})


def test_inputs_must_agree_on_a_placeholder(load):
    session = load(TWO_OUTPUTS, "cpu").session
    with pytest.raises(TenonError, match=r"'w'.*n = 6 as in input 'x', got float32\[2\]"):
        session.run({"x": X, "w": X[:2]})
