"""Names from a model stay text in the package's exceptions and log."""

import logging

import numpy as np
import pytest

import tenon
from support.hostile_names import NAMES, assert_is_text, named_model, serialised

CPU = {"runtime.backends": "cpu"}


@pytest.mark.parametrize("kind", NAMES)
def test_names_stay_text(kind, caplog):
    caplog.set_level(logging.DEBUG, "tenon")
    model = tenon.load(serialised(named_model(NAMES[kind])), CPU)
    source = model.inputs[0].name
    np.testing.assert_array_equal(*model.run({source: np.float32([[3, 4]])}).values(), [[4, 6]])

    for inputs in {}, {"other": 1}, {source: "text"}, {source: np.float32([1])}:
        with pytest.raises(tenon.Error) as refusal:
            model.run(inputs)
        assert_is_text(str(refusal.value))
    with pytest.raises(tenon.UnsupportedError) as refusal:
        tenon.load(serialised(named_model("n", op=NAMES[kind])), CPU)
    assert_is_text(str(refusal.value))
    assert_is_text("\n".join(caplog.messages))
