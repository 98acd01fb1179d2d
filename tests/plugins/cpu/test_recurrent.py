"""The cpu backend's RNN, GRU and LSTM."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import assert_agrees, fixed, one_node, real, run
from tenon_ctypes import TenonError

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
CELLS = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})]
FEATURES = 11


def recurrent(op, steps=5, batch=3, size=19, lengths=None, bare=False, **attributes):
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * size
    states = 2 if op == "LSTM" else 1

    def laid_out(array):
        return array.swapaxes(0, 1).copy() if attributes.get("layout") else array

    inputs = [
        laid_out(real(steps, batch, FEATURES)),
        fixed(real(directions, rows, FEATURES, scale=0.3)),
        fixed(real(directions, rows, size, scale=size**-0.5)),
    ]
    if not bare:
        inputs.append(fixed(real(directions, 2 * rows)))
        inputs.append(None if lengths is None else np.array(lengths, np.int32))
        inputs += [laid_out(real(directions, batch, size)) for _ in range(states)]
    return one_node(op, *inputs, outputs=1 + states, hidden_size=size, **attributes)


@pytest.mark.parametrize(("op", "cell"), CELLS)
@pytest.mark.parametrize(
    "variant",
    [
        {"bare": True},
        {"batch": 1, "size": 130},
        {"steps": 0},
        {"direction": "reverse", "lengths": [5, 0, 2]},
        {"direction": "bidirectional", "lengths": [1, 5, 3], "layout": 1},
        {"direction": "bidirectional", "size": 64, "batch": 9},
    ],
    ids=str,
)
def test_agrees_with_reference(op, cell, variant):
    assert_agrees(recurrent(op, **cell, **variant), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("length", [-1, 6])
def test_a_length_out_of_range_is_an_error(length):
    with pytest.raises(TenonError, match=f"sequence 1 has length {length}, but .* 5 steps"):
        run(recurrent("LSTM", lengths=[5, length, 5]))
