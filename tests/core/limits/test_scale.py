"""Large models give the right answer, in memory that is in proportion to their size."""

import numpy as np
import pytest

import scaling
from core.limits.hostile import graph
from large_graphs import GRAPHS
from process_memory import MB
from tenon_ctypes import Model, Runtime, Session

CPU = {"runtime.backends": "cpu"}


def run_within_budget(name, nodes):
    """Under a limit of 8 KiB a node, which counts every value that the loader ever makes."""
    large = GRAPHS[name](nodes)
    model = Model(large.serialise(), CPU | {"limits.memory_bytes": f"{8 * nodes}K"})
    session = Session(model)
    outputs = session.run(large.inputs)
    actual = np.stack([outputs[name] for name in large.expected])
    np.testing.assert_allclose(actual, np.stack(list(large.expected.values())), 1e-3, 1e-3)
    counters = session.counters()
    return np.array([len(model.describe_as_text()), counters.binds, counters.allocations])


@pytest.mark.parametrize("name", GRAPHS)
def test_plans_grow_with_the_nodes(name):
    few, many = run_within_budget(name, 400), run_within_budget(name, 4000)
    # Names have a digit more.
    assert np.all(many <= 11 * few)


def test_a_sequence_grows_in_place():
    """The limit has no room for a second list of the items."""
    model = graph(
        """empty = SequenceEmpty()
        all = Loop(trips, , empty) <body = b (int64 i, bool go, seq(float[]) last)
                                        => (bool go, seq(float[]) next) {
            next = SequenceInsert(last, x) }>
        y = SequenceLength(all)""",
        "float[1] x, int64 trips",
        "int64 y",
    )
    session = Session(Model(model.SerializeToString(), CPU | {"limits.memory_bytes": "12M"}))
    assert session.run({"x": np.ones(1, np.float32), "trips": np.array(20_000)})["y"] == 20_000


def test_a_sequence_that_is_read_again_stays_as_it_was():
    model = graph(
        """one = SplitToSequence(x)
        two = SequenceInsert(one, x)
        none = SequenceErase(one)
        a = SequenceLength(one) b = SequenceLength(two) c = SequenceLength(none)
        lengths = SequenceConstruct(a, b, c)
        y = ConcatFromSequence<axis = 0, new_axis = 1>(lengths)""",
        output="int64[] y",
    )
    session = Session(Model(model.SerializeToString(), runtime=Runtime(CPU)))
    for _ in range(2):
        assert session.run({"x": np.ones(1, np.float32)})["y"].tolist() == [1, 2, 0]


@pytest.mark.full
@pytest.mark.parametrize("name", GRAPHS)
def test_a_hundred_thousand_nodes(name):
    run_within_budget(name, 100_000)


@pytest.mark.full
def test_more_than_two_gibibytes_of_weights():
    forms = []
    for form, weights_mb, cost in scaling.weight_costs(33, CPU | {"limits.memory_bytes": "2400M"}):
        assert weights_mb * MB > 2**31
        assert cost.peak_mb < 1.1 * weights_mb
        forms.append(form)
    assert forms == ["ONNX", "package"]
