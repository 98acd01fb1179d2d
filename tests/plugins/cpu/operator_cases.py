"""Describes small graphs in a line or two, and compares `cpu` with `reference` on them.

    case("Slice", real(4, 9), fixed([1]), fixed([8]), fixed([1]))

Arrays become graph inputs, `fixed(...)` ones become weights, and None leaves an input out.
"""

import collections
import contextlib
import functools
import os
import traceback
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest

from plugins.cpu import emulated
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Runtime, Session, TenonError

OPSET = 24
_EDGE_SIZES = np.array(
    [0, 1e-40, 1e-20, 0.5, 1, 1.5, 2.5, 20, 88, 110, 5e4, 2**23 + 1, 1e30, np.inf]
)
EDGE_VALUES = np.concatenate([_EDGE_SIZES, -_EDGE_SIZES, [np.nan]]).astype(np.float32)

_arrays_made = collections.Counter()


def _maker():
    """The test that is running, or else the module that is being imported."""
    if test := os.environ.get("PYTEST_CURRENT_TEST"):
        return test
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return next(Path(f.f_code.co_filename).name for f in frames if f.f_code.co_name == "<module>")


def _generator(shape):
    """Each maker counts its own arrays, so a test gets the same ones when it runs alone."""
    maker = _maker()
    _arrays_made[maker] += 1
    return np.random.default_rng(zlib.crc32(repr((shape, maker, _arrays_made[maker])).encode()))


def real(*shape, scale=1.0):
    return np.asarray(_generator(shape).standard_normal(shape) * scale, np.float32)


def whole(*shape, low=-9, high=9, dtype=np.int64):
    return np.asarray(_generator(shape).integers(low, high, shape, endpoint=True), dtype)


def flags(*shape):
    return whole(*shape, low=0, high=1, dtype=bool)


@dataclass(frozen=True)
class Fixed:
    array: np.ndarray


def fixed(values, dtype=None):
    array = np.asarray(values, dtype)
    return Fixed(array.astype(np.float32) if array.dtype == np.float64 else array)


@dataclass(frozen=True)
class Graph:
    nodes: list
    values: dict
    outputs: list

    def feeds(self):
        return {name: value for name, value in self.values.items() if not isinstance(value, Fixed)}

    def serialise(self, known_ranks=True):
        inputs = [
            tensor(name, array.shape if known_ranks else None, array.dtype)
            for name, array in self.feeds().items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in self.outputs]
        weights = {name: v.array for name, v in self.values.items() if isinstance(v, Fixed)}
        return make_model(self.nodes, inputs, outputs, weights, OPSET).SerializeToString()

    def after_convolutions(self):
        """Passes each image through a Conv that changes nothing but its layout in the backend."""
        nodes, values = [], {}
        for name, value in self.values.items():
            if isinstance(value, Fixed) or not _is_image(value):
                values[name] = value
                continue
            channels = value.shape[1]
            values[f"{name}_planar"] = value
            values[f"{name}_ones"] = fixed(np.ones((channels,) + (1,) * (value.ndim - 1)))
            inputs = [f"{name}_planar", f"{name}_ones"]
            nodes.append(onnx.helper.make_node("Conv", inputs, [name], group=channels))
        return Graph(nodes + self.nodes, values, self.outputs) if nodes else None

    def after_views(self):
        """Takes each input through a Slice and a Transpose, which leave it with gaps, backwards."""
        nodes, values = [], {}
        for name, value in self.values.items():
            if isinstance(value, Fixed) or value.size <= 2:
                values[name] = value
                continue
            source = {
                f"{name}_source": np.repeat(value.T[..., ::-1], 2, axis=-1),
                f"{name}_start": fixed([-1]),
                f"{name}_end": fixed([np.iinfo(np.int64).min]),
                f"{name}_axis": fixed([-1]),
                f"{name}_step": fixed([-2]),
            }
            values |= source
            nodes.append(onnx.helper.make_node("Slice", list(source), [f"{name}_sliced"]))
            nodes.append(onnx.helper.make_node("Transpose", [f"{name}_sliced"], [name]))
        return Graph(nodes + self.nodes, values, self.outputs)


def _is_image(array):
    return array.dtype == np.float32 and array.ndim in (3, 4) and array.size > 0


def one_node(op, *inputs, outputs=1, **attributes):
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    values = {name: value for name, value in zip(names, inputs, strict=True) if name}
    results = [f"y{index}" for index in range(outputs)]
    return Graph([onnx.helper.make_node(op, names, results, **attributes)], values, results)


def case(op, *inputs, **attributes):
    arrays = [value.array if isinstance(value, Fixed) else value for value in inputs]
    shapes = ["x".join(map(str, array.shape)) for array in arrays if array is not None]
    settings = [f"{key}={value}" for key, value in attributes.items() if key != "value"]
    name = "-".join([op, arrays[0].dtype.name, *shapes, *settings])
    return pytest.param(one_node(op, *inputs, **attributes), id=name)


def graph_case(name, text, outputs=("y",), **values):
    """`text` has nodes in ONNX's text form, with a semicolon between them."""
    nodes = [onnx.parser.parse_node(line) for line in text.split(";")]
    return pytest.param(Graph(nodes, values, list(outputs)), id=name)


def _settings(backend, isa, threads):
    settings = {"runtime.backends": backend, "runtime.fallback": False}
    options = {"cpu.isa": isa, "cpu.threads": threads}
    return settings | (options if backend == "cpu" else {})


@functools.cache
def _runtime(backend, isa, threads):
    return Runtime(_settings(backend, isa, threads))


def open_session(source, backend="cpu", isa="auto", threads=2):
    if emulated.PYTHON and backend == "cpu" and isa in ("auto", "neon"):
        return emulated.RemoteSession(source, _settings(backend, isa, threads))
    return Session(Model(source, runtime=_runtime(backend, isa, threads)))


def run(graph, backend="cpu", isa="auto", known_ranks=True, threads=2):
    return open_session(graph.serialise(known_ranks), backend, isa, threads).run(graph.feeds())


@functools.cache
def usable_isas():
    if emulated.PYTHON:
        return ["neon"]
    usable = ["portable"]
    for isa in ["avx512", "avx2", "neon"]:
        with contextlib.suppress(TenonError):
            run(one_node("Neg", np.ones(1, np.float32)), isa=isa)
            usable.append(isa)
    return usable


def assert_variants_match(results, expected, rtol, atol):
    """`results` has each variant's outputs. Only float32 ones may differ, by the tolerance."""
    for variant, outputs in results.items():
        for name, wanted in expected.items():
            actual, label = outputs[name], f"{name} ({variant})"
            if wanted.dtype == np.float32:
                np.testing.assert_allclose(actual, wanted, rtol, atol, err_msg=label, strict=True)
            else:
                np.testing.assert_array_equal(actual, wanted, label, strict=True)


def assert_agrees(graph, rtol=0.0, atol=0.0, any_rank=True):
    """In each instruction set, from every layout, and with ranks that only bind reveals."""
    expected = run(graph, "reference")
    results = {isa: run(graph, isa=isa) for isa in usable_isas()}
    results["strided"] = run(graph.after_views())
    if any_rank:
        results["unknown ranks"] = run(graph, known_ranks=False)
    if convolved := graph.after_convolutions():
        results["channels last"] = run(convolved)
    assert_variants_match(results, expected, rtol, atol)
