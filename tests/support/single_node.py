"""Models of one node, given as an operator's name, its input arrays and its attributes."""

import numpy as np
import onnx

from support.onnx_models import make_model, onnxruntime_outputs, tensor
from tenon_ctypes import Model, Session

REFERENCE = {"runtime.backends": "reference"}
INT64_MAX = np.iinfo(np.int64).max
INT64_MIN = np.iinfo(np.int64).min

# How much a model tells about its inputs before it runs.
MODES = ["constant", "constant operands", "symbolic", "unranked"]


def ramp(*shape, dtype=np.float32):
    """Small whole numbers of both signs, with repeats."""
    return (np.arange(np.prod(shape, dtype=int)) * 7 % 11 - 4).reshape(shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def run_model(model, feeds):
    return Session(Model(model.SerializeToString(), REFERENCE)).run(feeds)


class Node:
    """An input of None is left out, and a Python integer or list of them becomes int64."""

    def __init__(self, op, *inputs, outputs=1, opset=23, **attributes):
        self.op, self.opset = op, opset
        names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
        self.arrays = {n: np.asarray(a) for n, a in zip(names, inputs, strict=True) if n}
        self.outputs = [f"y{i}" for i in range(outputs)]
        self.proto = onnx.helper.make_node(op, names, self.outputs, **attributes)

    def __repr__(self):
        return self.op

    def run(self, mode="symbolic"):
        return list(run_model(*self.model_and_feeds(mode)).values())

    def run_onnxruntime(self):
        return list(onnxruntime_outputs(*self.model_and_feeds("symbolic")).values())

    def model_and_feeds(self, mode):
        fed = {"constant": [], "constant operands": ["x0"]}.get(mode, self.arrays)
        feeds = {name: self.arrays[name] for name in fed}
        weights = {name: array for name, array in self.arrays.items() if name not in feeds}
        inputs = [
            tensor(name, None if mode == "unranked" else _symbols(name, array), array.dtype)
            for name, array in feeds.items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in self.outputs]
        return make_model([self.proto], inputs, outputs, weights, self.opset), feeds


def assert_same(actual, expected):
    """Types, shapes and integers match exactly; floats to the precision of float32."""
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=2e-6, atol=2e-7)
    else:
        np.testing.assert_array_equal(actual, expected)


def _symbols(name, array):
    return [f"{name}_{axis}" for axis in range(array.ndim)]
