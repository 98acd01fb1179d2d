"""A small binding of Tenon's C API, for tests and benchmarks: NumPy arrays in and out.

    model = Model("model.onnx", {"runtime.backends": "cpu", "runtime.fallback": False})
    outputs = Session(model).run({"x": array})

The library comes from the build folder that TENON_BUILD_DIR names, by default build/.
"""

import ctypes as c
import functools
import json
import math
import os
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from testdir import Array, Tensors

Settings = Mapping[str, object]
Handle = c.c_void_p


class TenonError(RuntimeError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return TenonError, (self.code, str(self))


@dataclass(frozen=True)
class Placement:
    node: str
    op: str
    backend: str
    reason: str


@dataclass(frozen=True)
class Timing:
    node: str
    op: str
    backend: str
    kernel: str
    start_ns: int
    duration_ns: int
    flops: int


@dataclass(frozen=True)
class Counters:
    binds: int
    allocations: int
    transfers: int
    reserved_bytes: int


class _Tensor(c.Structure):
    _fields_ = (
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("dims", c.POINTER(c.c_int64)),
        ("data", c.c_void_p),
        ("buffer", c.c_void_p),
        ("offset", c.c_uint64),
    )


class _Port(c.Structure):
    """The leading fields of tenon_port."""

    _fields_ = (
        ("size", c.c_uint32),
        ("kind", c.c_int32),
        ("optional", c.c_int32),
        ("dtype", c.c_int32),
        ("name", c.c_char_p),
    )


@functools.cache
def _struct_of(record: type) -> Any:
    """The size-prefixed C struct that has the same fields as a dataclass above."""
    c_types = {str: c.c_char_p, int: c.c_uint64}
    fields = [(name, c_types[kind]) for name, kind in record.__annotations__.items()]
    return type(record.__name__, (c.Structure,), {"_fields_": [("size", c.c_uint32), *fields]})


def _fields(struct: Any) -> list[Any]:
    values = [getattr(struct, name) for name, _ in struct._fields_[1:]]
    return [value if isinstance(value, int) else (value or b"").decode() for value in values]


def build_dir() -> Path:
    root = Path(__file__).resolve().parents[2]
    return (root / os.environ.get("TENON_BUILD_DIR", "build")).resolve()


@functools.cache
def _library() -> c.CDLL:
    return c.CDLL(str(build_dir() / "lib" / "libtenon.so"))


@functools.cache
def _function(name: str, result: Any = None) -> Any:
    function = _library()[f"tenon_{name}"]
    function.restype = result
    return function


def _call(name: str, *arguments: Any) -> None:
    """Calls a function that can fail."""
    if address := _function(name, Handle)(*arguments):
        error = Handle(address)
        code = _function("error_code", c.c_int32)(error)
        message = _function("error_message", c.c_char_p)(error).decode(errors="replace")
        _function("error_destroy")(error)
        raise TenonError(code, message)


def _items(owner: Handle, name: str, struct: Any) -> list[Any]:
    """Reads a list through the API's pair of `NAME_count` and `NAME` getters."""
    count = _function(f"{name}_count", c.c_size_t)(owner)
    getter = _function(name, c.POINTER(struct))
    return [getter(owner, c.c_size_t(index)).contents for index in range(count)]


class _Owned:
    """A handle that is destroyed with this object."""

    def __init__(self, kind: str, constructor: str, *arguments: Any) -> None:
        self.handle = Handle()
        _call(f"{kind}_{constructor}", *arguments, c.byref(self.handle))
        weakref.finalize(self, _function(f"{kind}_destroy"), self.handle)


def _options(settings: Settings | None) -> _Owned:
    options = _Owned("options", "create")
    for key, value in (settings or {}).items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        _call("options_set", options.handle, key.encode(), text.encode())
    return options


class Runtime(_Owned):
    """Ignores the user's configuration file and environment."""

    def __init__(self, settings: Settings | None = None, plugin_dirs: Sequence[Path] = ()) -> None:
        options = _options(settings)
        _call("options_ignore_environment", options.handle)
        for folder in plugin_dirs:
            _call("options_add_plugin_dir", options.handle, os.fsencode(folder))
        super().__init__("runtime", "create", options.handle)


class Model(_Owned):
    """Loads a path or bytes. Without a `runtime`, it makes its own from the settings."""

    def __init__(
        self,
        source: Path | str | bytes,
        settings: Settings | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        options = _options(settings if runtime else None)
        runtime = runtime or Runtime(settings)
        if isinstance(source, bytes):
            size = c.c_size_t(len(source))
            super().__init__("model", "load_memory", runtime.handle, source, size, options.handle)
        else:
            super().__init__("model", "load", runtime.handle, os.fsencode(source), options.handle)
        self.inputs = self._port_names("model_input")
        self.outputs = self._port_names("model_output")

    def placement(self) -> list[Placement]:
        nodes = _items(self.handle, "model_node", _struct_of(Placement))
        return [Placement(*_fields(node)) for node in nodes]

    def describe(self) -> Any:
        text = c.c_char_p()
        _call("model_describe", self.handle, c.byref(text))
        return json.loads(text.value or b"null")

    def _port_names(self, getter: str) -> list[str]:
        return [port.name.decode() for port in _items(self.handle, getter, _Port)]


class _WrappedArray(_Owned):
    """A value over an array's memory. Types narrower than a byte are not supported."""

    def __init__(self, array: Array) -> None:
        self.array = np.asarray(array, order="C")
        dtype = onnx.helper.np_dtype_to_tensor_dtype(self.array.dtype)
        dims = (c.c_int64 * self.array.ndim)(*self.array.shape)
        tensor = _Tensor(dtype, self.array.ndim, dims, self.array.ctypes.data)
        super().__init__("value", "wrap", c.byref(tensor))


class Session(_Owned):
    def __init__(self, model: Model) -> None:
        super().__init__("session", "create", model.handle)
        self.model = model
        self._inputs: dict[str, _WrappedArray] = {}  # the session shares their memory

    def run(
        self, inputs: Mapping[str, Array], outputs: Sequence[str] = (), copy: bool = True
    ) -> Tensors:
        """Returns the chosen outputs, by default all: copies, or views until the next run."""
        for name, array in inputs.items():
            value = _WrappedArray(array)
            _call("session_set_input", self.handle, self._find("input", name), value.handle)
            self._inputs[name] = value
        chosen = [self._find("output", name) for name in outputs]
        indices = (c.c_size_t * len(chosen))(*chosen)
        _call("session_run", self.handle, indices, c.c_size_t(len(chosen)))
        return {name: self._output(name, copy) for name in outputs or self.model.outputs}

    def profile(self, inputs: Mapping[str, Array]) -> list[Timing]:
        """Runs once with profiling on."""
        self.set_profiling(True)
        try:
            self.run(inputs)
            return self.timings()
        finally:
            self.set_profiling(False)

    def cancel(self) -> None:
        """Ends the run in progress on another thread."""
        _function("session_cancel")(self.handle)

    def set_profiling(self, enabled: bool) -> None:
        _function("session_set_profiling")(self.handle, c.c_int32(enabled))

    def timings(self) -> list[Timing]:
        """The kernels of the last run."""
        timings = _items(self.handle, "session_timing", _struct_of(Timing))
        return [Timing(*_fields(timing)) for timing in timings]

    def counters(self) -> Counters:
        struct = _struct_of(Counters)
        counters = struct(c.sizeof(struct))
        _function("session_counters")(self.handle, c.byref(counters))
        return Counters(*_fields(counters))

    def _find(self, role: str, name: str) -> c.c_size_t:
        index = c.c_size_t()
        _call(f"model_find_{role}", self.model.handle, name.encode(), c.byref(index))
        return index

    def _output(self, name: str, copy: bool) -> Array:
        view = _Tensor()
        _call("session_output_view", self.handle, self._find("output", name), c.byref(view))
        shape = view.dims[: view.rank] if view.rank else []
        dtype = onnx.helper.tensor_dtype_to_np_dtype(view.dtype)
        if 0 in shape:
            return np.empty(shape, dtype)
        memory = (c.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(view.data)
        elements: Array = np.frombuffer(memoryview(memory), dtype).reshape(shape)
        return elements.copy() if copy else elements
