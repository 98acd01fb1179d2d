"""Tensors on the host or on a device, and their exchange with other libraries' arrays."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from tenon import _dtypes, _native
from tenon._dtypes import ELEMENT_TYPES, Array
from tenon._reports import InvalidArgumentError

_DLPACK_CPU = 1
_DLPACK_OTHER_DEVICE = 12


class Tensor:
    """A tensor on the host, or in a backend's own memory. `Runtime.tensor` makes the latter."""

    def __init__(self, array: npt.ArrayLike) -> None:
        """Shares an array's memory if it is dense, aligned and writable, and otherwise copies."""
        shared = _native.Value.share(array, True)
        self._value = shared or from_array(np.require(as_array(array), requirements="W"))
        self._runtime: _native.Runtime | None = None

    @classmethod
    def _adopt(cls, value: _native.Value, runtime: _native.Runtime) -> Self:
        tensor = cls.__new__(cls)
        tensor._value = value
        tensor._runtime = runtime if value.backend is not None else None
        return tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._value.shape)

    @property
    def dtype(self) -> str:
        """The element type's name in NumPy or ml_dtypes."""
        return ELEMENT_TYPES[self._value.dtype].name

    @property
    def backend(self) -> str | None:
        """The backend on whose device it lies, or None for the host."""
        return self._value.backend

    def numpy(self) -> Array:
        """A view on the host; a copy from a device, or of a type that is narrower than a byte."""
        return to_array(self._value)

    def write(self, array: npt.ArrayLike) -> None:
        """Replaces the elements with those of an array of the same type and shape."""
        source = host_value(array)
        if (source.dtype, source.shape) != (self._value.dtype, self._value.shape):
            given = f"{ELEMENT_TYPES[source.dtype].name}{source.shape}"
            raise InvalidArgumentError(f"cannot write {given} to {self.dtype}{list(self.shape)}")
        self._value.write(source)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False and self.backend is not None:
            raise InvalidArgumentError(f"a tensor on {self.backend} cannot be read without a copy")
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        if self.backend is not None:
            raise BufferError(f"a tensor on {self.backend} cannot be shared; call numpy()")
        if options.pop("copy", None):
            return Tensor(self.numpy().copy()).__dlpack__(**options)
        return self._value.dlpack().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_DLPACK_CPU if self.backend is None else _DLPACK_OTHER_DEVICE, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self.numpy(),)

    def __repr__(self) -> str:
        return f"<tenon.Tensor {self.dtype}{list(self.shape)} on {self.backend or 'the host'}>"


def as_array(source: Any) -> Array:
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
        return np.from_dlpack(source)
    return np.asarray(source)


def from_array(array: Array) -> _native.Value:
    """Copies only an array that is strided, unaligned, byte-swapped or of a narrow type."""
    number = _dtypes.number_of(array.dtype)
    dense = np.require(array, _dtypes.numpy_type(number), ["C", "A", "E"])
    octets = _dtypes.pack(dense.reshape(-1).view(np.uint8), ELEMENT_TYPES[number].bits)
    shared = _native.Value.share(octets, False)
    if shared is None:
        raise InvalidArgumentError("the array's memory cannot be read")
    return shared.reinterpret(number, array.shape)


def host_value(source: Any) -> _native.Value:
    """For reading only."""
    return _native.Value.share(source, False) or from_array(as_array(source))


def to_array(value: _native.Value) -> Array:
    if value.backend is not None:
        value = value.fetch()
    if value.dtype <= _dtypes.LAST_NUMPY_TYPE:
        return value.numpy()
    octets = _dtypes.unpack(value.bytes(), ELEMENT_TYPES[value.dtype].bits, math.prod(value.shape))
    return octets.reshape(-1).view(_dtypes.numpy_type(value.dtype)).reshape(value.shape)
