"""What bodies are given, what they hand back, and sequences that need not exist."""

import numpy as np
import pytest

from tenon_ctypes import TenonError

X = np.arange(24, dtype=np.float32).reshape(4, 6)


def test_a_loop_body_may_declare_its_counter_and_condition_as_lists(load):
    text = """g (float[n, 6] x, int64 trips) => (float[] rows, bool[] flags) {
        rows, flags = Loop(trips, "") <body = b (int64[1] i, bool[1] go)
                                          => (bool[1] on, float[1, 6] row, bool[1] stop) {
            on = Identity(go)
            row = Gather(x, i)
            stop = Not(go)
        }> }"""
    load(text, "cpu").check(x=X, trips=np.array(3))


def test_a_scan_of_nothing_keeps_the_sizes_of_its_inputs(load):
    text = """g (float[t, n] x, float[n] start) => (float[n] last, float[t, n] sums) {
        last, sums = Scan(start, x) <num_scan_inputs = 1,
            body = b (float[n] sum, float[n] row) => (float[n] next, float[n] next) {
                next = Add(sum, row)
            }> }"""
    outputs = load(text, "cpu").session.run({"x": X[:0], "start": X[1]})
    np.testing.assert_array_equal(outputs["last"], X[1])
    assert outputs["sums"].shape == (0, 6)


def test_a_body_leaves_the_sequences_that_it_captures_or_returns_twice_whole(load):
    text = """g (float[n, 6] x, int64 trips) => (float[] y, float[] z, float[] again) {
        rows = SplitToSequence(x)
        p, q, r = Loop(trips, , rows, rows, rows) <
            body = b (int64 i, bool go, seq(float[]) a, seq(float[]) c, seq(float[]) d)
                => (bool on, seq(float[]) e, seq(float[]) f, seq(float[]) h) {
                on = Identity(go)
                row = SequenceAt(rows, i)
                e = SequenceInsert(c, row)
                f = Identity(e)
                h = Identity(rows)
            }>
        y = ConcatFromSequence<axis = 0>(q)
        z = ConcatFromSequence<axis = 0>(r)
        again = ConcatFromSequence<axis = 1>(rows) }"""
    loaded = load(text, "cpu")
    for trips in (3, 0, 4):
        loaded.check(x=X, trips=np.array(trips))


def item(split, position):
    return f"s = {split} at = Constant<value = int64 {{{position}}}>() y = SequenceAt(s, at)"


LIST = "e = SequenceEmpty() m = Neg(x) one = SequenceInsert(e, x) two = SequenceInsert(one, m) "
CHUNK = "four = Constant<value = int64 {4}>() "
PARTS = "lengths = Constant<value = int32[3] {1, 2, 3}>() "

TAKEN_APART = {
    "layer": item("SplitToSequence(x)", -1),
    "unbound layer": "s = SplitToSequence<axis = -1, keepdims = 0>(x) y = SequenceAt(s, k)",
    "short chunk": CHUNK + item("SplitToSequence<axis = 1>(x, four)", -1),
    "part": PARTS + item("SplitToSequence<axis = -1>(x, lengths)", 1),
    "listed": "m = Neg(x) " + item("SequenceConstruct(x, x, m)", -1),
    "appended": LIST + item("Identity(two)", 1),
    "joined": LIST + "y = ConcatFromSequence<axis = -1>(two)",
    "stacked": LIST + "y = ConcatFromSequence<axis = -1, new_axis = 1>(two)",
}


def sequence_model(body):
    return f"g (float[n, 6] x, int64 k) => (float[] y) {{ {body} }}"


@pytest.mark.parametrize("body", TAKEN_APART.values(), ids=TAKEN_APART)
def test_a_sequence_that_is_only_taken_apart_becomes_tensor_operators(load, body):
    loaded = load(sequence_model(body), "cpu")
    assert not [op for op, _ in loaded.sites() if "Sequence" in op]
    loaded.check(x=X, k=np.array(-2))
    loaded.check(x=X[:1], k=np.array(3))


@pytest.mark.parametrize(
    "body",
    [
        CHUNK + item("SplitToSequence(x, four)", 1),
        CHUNK + item("SplitToSequence<axis = 1>(x, four)", 2),
        PARTS + item("SplitToSequence<axis = 1>(x, lengths)", -4),
        item("SequenceConstruct(x, x)", 2),
    ],
)
def test_a_position_past_the_end_is_still_an_error(load, body):
    with pytest.raises(TenonError, match="outside a sequence"):
        load(sequence_model(body), "cpu").session.run({"x": X, "k": np.array(0)})
