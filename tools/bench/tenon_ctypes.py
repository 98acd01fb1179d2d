"""A small binding of Tenon's C API, for tests and benchmarks: NumPy arrays in and out.

    model = Model("model.onnx", {"runtime.backends": "cpu", "runtime.fallback": False})
    outputs = Session(model).run({"x": array})

The library comes from the build folder that TENON_BUILD_DIR names, by default build/.
"""

import ctypes as c
import functools
import json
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

_LEAST_SHARED_BYTES = 1 << 15  # a smaller tensor is quicker to copy
_NO_OUTPUTS = c.c_size_t(0)  # chooses them all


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
    _fields_ = (
        ("size", c.c_uint32),
        ("kind", c.c_int32),
        ("optional", c.c_int32),
        ("dtype", c.c_int32),
        ("name", c.c_char_p),
        ("rank", c.c_int32),
        ("dims", c.POINTER(c.c_int64)),
        ("dim_names", c.POINTER(c.c_char_p)),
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
    """A handle that is destroyed with this object. `maker` starts its constructor's name."""

    def __init__(self, kind: str, constructor: str, *arguments: Any, maker: str = "") -> None:
        self.handle = Handle()
        _call(f"{maker or kind}_{constructor}", *arguments, c.byref(self.handle))
        weakref.finalize(self, _function(f"{kind}_destroy"), self.handle)


def _options(settings: Settings | None) -> _Owned:
    options = _Owned("options", "create")
    for key, value in (settings or {}).items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        _call("options_set", options.handle, key.encode(), text.encode())
    return options


class Runtime(_Owned):
    """Ignores the user's configuration file and environment. `devices` has backends' structs."""

    def __init__(
        self,
        settings: Settings | None = None,
        plugin_dirs: Sequence[Path] = (),
        devices: Mapping[str, c.Structure] | None = None,
    ) -> None:
        options = _options(settings)
        _call("options_ignore_environment", options.handle)
        for folder in plugin_dirs:
            _call("options_add_plugin_dir", options.handle, os.fsencode(folder))
        for backend, native in (devices or {}).items():
            _call("options_set_device", options.handle, backend.encode(), c.byref(native))
        super().__init__("runtime", "create", options.handle)

    def convert(self, model: Path | str, folder: Path, encoding: str = "raw") -> Path:
        """Writes a package, and returns its folder."""
        names = (b"package", encoding.encode(), os.fsencode(folder))
        _call("convert", self.handle, os.fsencode(model), None, *names)
        return folder

    def trim(self) -> None:
        _call("runtime_trim", self.handle)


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
        return json.loads(self.describe_as_text())

    def describe_as_text(self) -> bytes:
        text = c.c_char_p()
        _call("model_describe", self.handle, c.byref(text))
        return text.value or b"null"

    def _port_names(self, getter: str) -> list[str]:
        return [port.name.decode() for port in _items(self.handle, getter, _Port)]


_numpy_type = functools.cache(onnx.helper.tensor_dtype_to_np_dtype)
# One type serves every size, since making a ctypes type takes as long as running a small model.
_Memory = c.c_byte * (1 << 46)


def _elements(view: _Tensor, owner: object = None) -> Array:
    """An array over a host tensor's memory, which keeps `owner` alive. Elements are whole bytes."""
    shape = view.dims[: view.rank] if view.rank else []
    dtype = _numpy_type(view.dtype)
    if 0 in shape:
        return np.empty(shape, dtype)
    memory: Any = _Memory.from_address(view.data)
    memory.owner = owner
    return np.ndarray(shape, dtype, memory)


@functools.lru_cache(maxsize=256)
def _describe(dtype: Any, shape: tuple[int, ...]) -> tuple[int, int, Any]:
    number = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return number, len(shape), (c.c_int64 * len(shape))(*shape)


class Value(_Owned):
    """A tensor on the host or on a device."""

    def numpy(self) -> Array:
        return self.shared_elements().copy()

    def shared_elements(self) -> Array:
        view = _Tensor()
        _call("value_view", self.handle, c.byref(view))
        return _elements(view, self)

    def write(self, data: bytes, offset: int = 0) -> None:
        _call("value_write", self.handle, c.c_uint64(offset), data, c.c_uint64(len(data)))

    def read(self, count: int, offset: int = 0) -> bytes:
        data = c.create_string_buffer(count)
        _call("value_read", self.handle, c.c_uint64(offset), data, c.c_uint64(count))
        return data.raw

    def export_to(self, native: c.Structure) -> None:
        _call("value_export", self.handle, c.byref(native))


class BackendValue(Value):
    """In the memory that a backend computes in, with undefined elements."""

    def __init__(self, runtime: Runtime, backend: str, dtype: Any, shape: Sequence[int]) -> None:
        description = _describe(dtype, tuple(shape))
        super().__init__("value", "allocate_on", runtime.handle, backend.encode(), *description)


class ImportedValue(Value):
    """In the object of a graphics API that `native` names."""

    def __init__(
        self, runtime: Runtime, backend: str, native: c.Structure, dtype: Any, shape: Sequence[int]
    ) -> None:
        place = runtime.handle, backend.encode(), c.byref(native)
        super().__init__("value", "import", *place, *_describe(dtype, tuple(shape)))


def _tensor_over(array: Array) -> _Tensor:
    return _Tensor(*_describe(array.dtype, array.shape), array.ctypes.data)


class _WrappedArray(Value):
    """A value over an array's memory."""

    def __init__(self, array: Array) -> None:
        self.array = np.asarray(array, order="C")
        super().__init__("value", "wrap", c.byref(_tensor_over(self.array)))


def _value(tensor: Array | Value) -> Value:
    return tensor if isinstance(tensor, Value) else _WrappedArray(tensor)


class Session(_Owned):
    def __init__(self, model: Model) -> None:
        super().__init__("session", "create", model.handle)
        self.model = model
        # The session shares their memory.
        self._inputs: dict[str, Array | Value] = {}
        self._outputs: dict[str, Value | None] = {}
        self._own_inputs: Tensors = {}  # copies that are set already, and may be overwritten
        self._indices: dict[tuple[str, str], c.c_size_t] = {}

    def input_view(self, name: str, shape: Sequence[int]) -> Array:
        """The session's own memory for an input. Fill it, and leave the input out of `run`."""
        index = self._find("input", name)
        port = _items(self.model.handle, "model_input", _Port)[index.value]
        for axis, size in enumerate(shape[: max(port.rank, 0)]):
            if port.dims[axis] < 0:
                _call("session_set_placeholder", self.handle, port.dim_names[axis], c.c_int64(size))
        view = _Tensor()
        _call("session_input_view", self.handle, index, c.byref(view))
        self._own_inputs.pop(name, None)
        return _elements(view)

    def set_output(self, name: str, target: Array | Value | None) -> None:
        value = None if target is None else _value(target)
        handle = None if value is None else value.handle
        _call("session_set_output", self.handle, self._find("output", name), handle)
        self._outputs[name] = value

    def run(
        self, inputs: Mapping[str, Array | Value], outputs: Sequence[str] = (), copy: bool = True
    ) -> Tensors:
        """Returns the chosen outputs, by default all: copies, or views until the next run."""
        _call("session_run", self.handle, *self._prepare(inputs, outputs))
        views = {name: self.output_view(name) for name in outputs or self.model.outputs}
        return {name: view.copy() for name, view in views.items()} if copy else views

    def __call__(self, inputs: Mapping[str, Array]) -> Tensors:
        """The cheapest run from arrays to arrays. The outputs outlive later runs."""
        for name, array in inputs.items():
            own = self._own_inputs.get(name)
            if own is not None and own.shape == array.shape and own.dtype == array.dtype:
                own[...] = array
            elif array.nbytes < _LEAST_SHARED_BYTES:
                own = array.copy()
                self._set_input(name, own)
                self._own_inputs[name] = own
            else:
                self._set_input(name, array)
        _call("session_run", self.handle, None, _NO_OUTPUTS)
        return {name: self._lasting_output(name) for name in self.model.outputs}

    def submit(self, inputs: Mapping[str, Array | Value], outputs: Sequence[str] = ()) -> None:
        _call("session_submit", self.handle, *self._prepare(inputs, outputs), None, None)

    def wait(self) -> None:
        _call("session_wait", self.handle)

    def output(self, name: str) -> Value:
        """An output where it was computed."""
        return Value("value", "output", self.handle, self._find("output", name), maker="session")

    def output_view(self, name: str) -> Array:
        view = _Tensor()
        _call("session_output_view", self.handle, self._find("output", name), c.byref(view))
        return _elements(view)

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

    def trim(self) -> None:
        _call("session_trim", self.handle)

    def set_profiling(self, enabled: bool) -> None:
        _call("session_set_profiling", self.handle, c.c_int32(enabled))

    def timings(self) -> list[Timing]:
        """The kernels of the last run."""
        timings = _items(self.handle, "session_timing", _struct_of(Timing))
        return [Timing(*_fields(timing)) for timing in timings]

    def counters(self) -> Counters:
        struct = _struct_of(Counters)
        counters = struct(c.sizeof(struct))
        _call("session_counters", self.handle, c.byref(counters))
        return Counters(*_fields(counters))

    def _find(self, role: str, name: str) -> c.c_size_t:
        index = self._indices.get((role, name))
        if index is None:
            index = c.c_size_t()
            _call(f"model_find_{role}", self.model.handle, name.encode(), c.byref(index))
            self._indices[role, name] = index
        return index

    def _set_input(self, name: str, tensor: Array | Value) -> None:
        index = self._find("input", name)
        if isinstance(tensor, Value):
            _call("session_set_input", self.handle, index, tensor.handle)
        else:
            tensor, value = np.asarray(tensor, order="C"), Handle()
            _call("value_wrap", c.byref(_tensor_over(tensor)), c.byref(value))
            try:
                _call("session_set_input", self.handle, index, value)
            finally:
                _function("value_destroy")(value)
        self._inputs[name] = tensor
        self._own_inputs.pop(name, None)

    def _lasting_output(self, name: str) -> Array:
        view = self.output_view(name)
        if view.nbytes < _LEAST_SHARED_BYTES:
            return view.copy()
        return self.output(name).shared_elements()

    def _prepare(
        self, inputs: Mapping[str, Array | Value], outputs: Sequence[str]
    ) -> tuple[Any, c.c_size_t]:
        """Sets the inputs, and returns the arguments that choose the outputs."""
        for name, tensor in inputs.items():
            self._set_input(name, tensor)
        chosen = [self._find("output", name) for name in outputs]
        return (c.c_size_t * len(chosen))(*chosen), c.c_size_t(len(chosen))
