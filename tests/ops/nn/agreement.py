"""Compares a node with an oracle on each backend, however little the model tells of its inputs."""

import zlib

import numpy as np
import onnx

from support.onnx_models import onnxruntime_outputs
from support.single_node import MODES
from tenon_ctypes import Model, Session

BACKENDS = ["reference", "cpu"]
TOLERANCES = {"float64": 1e-12, "float32": 2e-5, "float16": 2e-3, "bfloat16": 2e-2}


def noise(*shape, dtype=np.float32, seed=0):
    """Normal numbers, or integers over the whole of a small type; the same for the same call."""
    rng = np.random.default_rng(zlib.crc32(repr((shape, seed)).encode()))
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(max(limits.min, -999), min(limits.max, 999), shape, dtype, True)
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def floats(*values):
    return np.array(values, np.float32)


def open_session(model, backend="reference", **settings):
    settings = {f"runtime.{key}": value for key, value in settings.items()}
    return Session(Model(model.SerializeToString(), {"runtime.backends": backend} | settings))


def assert_agrees(node, expected=None, tolerance=None):
    """`expected` lists the outputs; by default they are ONNX Runtime's."""
    if expected is None:
        expected = onnxruntime_outputs(*node.model_and_feeds("constant operands")).values()
    expected = [np.asarray(array) for array in expected]
    for mode in MODES:
        model, feeds = node.model_and_feeds(mode)
        # These fold to what the shape rule worked out at load, so they test its symbolic result.
        for name in node.outputs:
            model.graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name}_shape"]))
            model.graph.output.append(onnx.helper.make_empty_tensor_value_info(f"{name}_shape"))
        for backend in BACKENDS:
            results = open_session(model, backend).run(feeds)
            for name, wanted in zip(node.outputs, expected, strict=True):
                where = f"{name} on {backend}, {mode}"
                assert tuple(results[f"{name}_shape"]) == wanted.shape, where
                _assert_close(results[name], wanted, tolerance, where)


def _assert_close(actual, wanted, tolerance, where):
    assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), where
    if wanted.dtype.name in TOLERANCES:
        tolerance = tolerance or TOLERANCES[wanted.dtype.name]
        actual, wanted = actual.astype(np.float64), wanted.astype(np.float64)
        np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=where)
    else:
        np.testing.assert_array_equal(actual, wanted, err_msg=where)
