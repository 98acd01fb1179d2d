"""A loaded model, and the sessions in which its callers run it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenon import _dtypes, _native
from tenon._reports import InvalidArgumentError
from tenon._tensor import Tensor, from_array, host_value, to_array

Inputs = Mapping[str, Any]
Reduction = tuple[Callable[..., Any], tuple[Any, ...]]

_KIND_NONE, _KIND_TENSOR, _KIND_SEQUENCE = range(3)


@dataclass(frozen=True)
class Port:
    """An input or an output, as it is known before a run."""

    name: str
    dtype: str
    #: Sizes, and a placeholder or an expression for each that is unknown. None if the rank is.
    shape: tuple[int | str, ...] | None
    is_sequence: bool
    is_optional: bool


@dataclass(frozen=True)
class Placement:
    """Where one node of the rewritten graph runs."""

    node: str
    op: str
    backend: str
    #: Why the backends preferred to this one declined; empty if none did.
    reason: str


@dataclass(frozen=True)
class Timing:
    """One kernel's turn in a run. A fused kernel is listed under its main node."""

    node: str
    op: str
    backend: str
    kernel: str
    start_ns: int
    duration_ns: int
    flops: int


class Model:
    """A compiled model, from `load`. Any number of threads may run it at once.

    It is pickled by reference: unpickling loads it again from its path or URL.
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    metadata: Mapping[str, str]

    def __init__(self, model: _native.Model, runtime: _native.Runtime, reload: Reduction) -> None:
        self.inputs = _ports(model.inputs())
        self.outputs = _ports(model.outputs())
        self.metadata = model.metadata()
        self._model = model
        self._runtime = runtime
        self._reload = reload
        # There are as many sessions as there have been callers at once. A list's pop and append
        # are atomic, so there is no lock that a fork could leave held.
        self._idle: list[_native.Session] = []
        self._output_names = [port.name for port in self.outputs]
        self._gives_only_arrays = all(map(_is_plain, self.outputs))

    def run(self, inputs: Inputs, outputs: Sequence[str] | None = None) -> dict[str, Any]:
        """Computes the named outputs, or all of them, as NumPy arrays that are yours to keep.

        A sequence is a list of arrays, and an optional that holds nothing is None.
        """
        return dict(zip(outputs or self._output_names, self._run(inputs, outputs), strict=True))

    def run_tensors(
        self,
        inputs: Inputs,
        outputs: Sequence[str] | None = None,
        *,
        into: Mapping[str, Tensor] | None = None,
    ) -> dict[str, Any]:
        """Like `run`, but gives Tensors, which stay on the device that computed them.

        An output that is named in `into` is put into that tensor, which must have its shape.
        """
        with self._session() as session:
            return self._run_tensors_in(session, inputs, outputs, into or {})

    def placement(self) -> list[Placement]:
        return [Placement(*row) for row in self._model.placement()]

    def profile(self, inputs: Inputs) -> list[Timing]:
        """Runs the model twice, and times each kernel of the second run."""
        with self._session() as session:
            self._run_in(session, inputs, None)
            session.set_profiling(True)
            try:
                self._run_in(session, inputs, None)
                return [Timing(*row) for row in session.timings()]
            finally:
                session.set_profiling(False)

    def trim(self) -> None:
        """Gives back the memory that is kept for later runs, but not that of runs under way."""
        self._idle.clear()
        self._runtime.trim()

    def __reduce__(self) -> Reduction:
        return self._reload

    def _take_session(self) -> _native.Session:
        try:
            return self._idle.pop()
        except IndexError:
            return _native.Session(self._model)

    @contextmanager
    def _session(self) -> Iterator[_native.Session]:
        session = self._take_session()
        try:
            yield session
        finally:
            self._idle.append(session)

    def _run(self, inputs: Inputs, outputs: Sequence[str] | None) -> list[Any]:
        session = self._take_session()  # `with` would cost more than a small model's run
        try:
            return self._run_in(session, inputs, outputs)
        finally:
            self._idle.append(session)

    def _run_in(
        self, session: _native.Session, inputs: Inputs, outputs: Sequence[str] | None
    ) -> list[Any]:
        results = session.run({**inputs}, outputs, self._convert_input, True)
        if self._gives_only_arrays:
            return results
        return [_unfold(r, to_array) if isinstance(r, _native.Value) else r for r in results]

    def _run_tensors_in(
        self,
        session: _native.Session,
        inputs: Inputs,
        outputs: Sequence[str] | None,
        into: Mapping[str, Tensor],
    ) -> dict[str, Any]:
        names = outputs or self._output_names
        bound = []
        try:
            for name, target in into.items():
                if not isinstance(target, Tensor):
                    raise TypeError(f"output {name!r} can only be put into a tenon.Tensor")
                session.set_output(name, target._value)
                bound.append(name)
                if name not in names:
                    raise InvalidArgumentError(f"output {name!r} is not among those to compute")
            results = session.run({**inputs}, outputs, self._convert_input, False)
        finally:
            for name in bound:
                session.set_output(name, None)
        return {
            name: into[name] if name in into else _unfold(result, self._as_tensor)
            for name, result in zip(names, results, strict=True)
        }

    def _as_tensor(self, value: _native.Value) -> Tensor:
        return Tensor._adopt(value, self._runtime)

    def _convert_input(self, index: int, source: Any) -> _native.Value:
        """For whatever the native module cannot share as it is."""
        port = self.inputs[index]
        if source is None:
            return _native.Value.none()
        if port.is_sequence and isinstance(source, list | tuple):
            return _native.Value.sequence(tuple(self._convert_tensor(port, x) for x in source))
        return self._convert_tensor(port, source)

    def _convert_tensor(self, port: Port, source: Any) -> _native.Value:
        if hasattr(source, "_tenon_tensor"):
            source = source._tenon_tensor
        if isinstance(source, Tensor):
            is_foreign = source._runtime not in (None, self._runtime)
            return source._value.fetch() if is_foreign else source._value
        if isinstance(source, list | tuple | int | float) and not isinstance(source, np.generic):
            return from_array(_array_of_numbers(port, source))
        if not _is_array(source):
            kind = type(source).__name__
            raise InvalidArgumentError(f"input {port.name!r}: expected an array, got a {kind}")
        return host_value(source)


def _ports(rows: list[_native.PortRow]) -> tuple[Port, ...]:
    return tuple(
        Port(name, _dtypes.ELEMENT_TYPES[dtype].name, None if shape is None else (*shape,), *flags)
        for name, dtype, shape, *flags in rows
    )


def _is_plain(port: Port) -> bool:
    is_in_numpy = 0 < _dtypes.NUMBERS[port.dtype] <= _dtypes.LAST_NUMPY_TYPE
    return is_in_numpy and not port.is_sequence and not port.is_optional


def _unfold(value: _native.Value, convert: Callable[[_native.Value], Any]) -> Any:
    if value.kind == _KIND_SEQUENCE:
        return [convert(value.item(index)) for index in range(value.length())]
    return convert(value) if value.kind == _KIND_TENSOR else None


def _is_array(source: Any) -> bool:
    if hasattr(source, "__array__") or hasattr(source, "__dlpack__"):
        return True
    try:
        memoryview(source)
    except TypeError:
        return False
    return True


def _array_of_numbers(port: Port, numbers: Any) -> _dtypes.Array:
    """Python's numbers have no width, so they take the input's type, if they fit in it."""
    try:
        given = np.asarray(numbers)
    except ValueError as error:
        raise InvalidArgumentError(f"input {port.name!r}: {error}") from None
    is_float = "float" in port.dtype
    if given.dtype.kind in "biuf":
        if given.dtype.kind == "f" and not is_float:
            given = np.asarray(numbers, object)  # as floats, large integers have been rounded
        with np.errstate(invalid="ignore", over="ignore"), suppress(OverflowError, ValueError):
            array = given.astype(_dtypes.numpy_type(_dtypes.NUMBERS[port.dtype]))
            kept = np.isfinite(array) == np.isfinite(given) if is_float else array == given
            if np.all(kept):
                return array
    raise InvalidArgumentError(f"input {port.name!r}: the values do not fit in {port.dtype}")
