"""ONNX Runtime's OrtValue and IOBinding, over Tensor."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tenon import _dtypes
from tenon._dtypes import Array
from tenon._ort_providers import is_foreign_gpu, stand_in_for
from tenon._reports import InvalidArgumentError, UnsupportedError
from tenon._runtime import shared_runtime
from tenon._tensor import Tensor

#: A NumPy type, or ONNX's number for one.
ElementType = npt.DTypeLike | int


class OrtValue:
    """A tensor on the host or on a device. "cuda" stands for Tenon's best GPU backend."""

    def __init__(self, tensor: Tensor) -> None:
        self._tenon_tensor = tensor

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """On the CPU, it shares the array's memory."""
        return OrtValue(_place(numpy_obj, device_type, device_id))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        return OrtValue(_place(np.zeros(shape, _numpy_type(element_type)), device_type, device_id))

    @staticmethod
    def from_dlpack(data: Any) -> OrtValue:
        return OrtValue(Tensor(data))

    def numpy(self) -> Array:
        return self._tenon_tensor.numpy()

    def update_inplace(self, data: Array | OrtValue) -> None:
        self._tenon_tensor.write(data.numpy() if isinstance(data, OrtValue) else data)

    def shape(self) -> list[int]:
        return list(self._tenon_tensor.shape)

    def element_type(self) -> int:
        return _dtypes.NUMBERS[self._tenon_tensor.dtype]

    def data_type(self) -> str:
        return _dtypes.onnx_tensor_type(self._tenon_tensor.dtype)

    def device_name(self) -> str:
        return self._tenon_tensor.backend or "cpu"

    def data_ptr(self) -> int:
        if self._tenon_tensor.backend is not None:
            raise UnsupportedError("a tensor on a device has no address; bind the OrtValue itself")
        return self._tenon_tensor._value.bytes().ctypes.data

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def tensor_size_in_bytes(self) -> int:
        bits = math.prod(self.shape()) * _dtypes.ELEMENT_TYPES[self.element_type()].bits
        return (bits + 7) // 8

    def has_value(self) -> bool:
        return True

    def __dlpack__(self, **options: Any) -> Any:
        return self._tenon_tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tenon_tensor.__dlpack_device__()


class IOBinding:
    """The inputs and outputs of `InferenceSession.run_with_iobinding`. It serves one thread."""

    def __init__(self, session: object = None) -> None:
        self._inputs: dict[str, Any] = {}
        #: For each output, the tensor to fill; or else the device type to leave it on.
        self._outputs: dict[str, Tensor | str] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The memory must be the host's, and outlive the runs."""
        self._inputs[name] = _tensor_at(buffer_ptr, device_type, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_output(name, ortvalue._tenon_tensor)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a buffer, any device type but "cpu" leaves the output where it is computed."""
        if buffer_ptr is None:
            self._bind_output(name, device_type)
        elif element_type is None or shape is None:
            raise InvalidArgumentError("a buffer needs its 'element_type' and 'shape'")
        else:
            self._bind_output(name, _tensor_at(buffer_ptr, device_type, element_type, shape))

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound. One that has no buffer needs a run first."""
        return [self._output(name) for name in self._outputs]

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [result.numpy().copy() for result in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """A device takes writes and runs in order, so there is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """A run is complete when it returns."""

    def _bind_output(self, name: str, target: Tensor | str) -> None:
        self._outputs[name] = target
        self._results.pop(name, None)

    def _output(self, name: str) -> OrtValue:
        target = self._outputs[name]
        if isinstance(target, Tensor):
            return OrtValue(target)
        if name not in self._results:
            raise InvalidArgumentError(f"output {name!r} has not been computed")
        return self._results[name]


def to_ort_value(name: str, result: object) -> OrtValue:
    if not isinstance(result, Tensor):
        raise UnsupportedError(f"output {name!r} is no tensor, so only `run` can give it")
    return OrtValue(result)


def _numpy_type(element_type: ElementType) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return _dtypes.numpy_type(_dtypes.number_of(element_type))
    if element_type == 0 or element_type not in _dtypes.ELEMENT_TYPES:
        raise UnsupportedError(f"tensors of ONNX's type {element_type} are not supported")
    return _dtypes.numpy_type(element_type)


def _place(array: Array, device_type: str, device_id: int) -> Tensor:
    backend = device_type.lower()
    if is_foreign_gpu(backend):
        backend = stand_in_for(f"device '{device_type}'", shared_runtime(), stacklevel=3)
    if backend == "cpu":
        return Tensor(array)
    config = {f"{backend}.device": device_id} if device_id != 0 else {}
    return shared_runtime(config).tensor(array, backend)


def _tensor_at(
    address: int, device_type: str, element_type: ElementType, shape: Sequence[int]
) -> Tensor:
    if device_type.lower() != "cpu":
        raise UnsupportedError(f"an address on '{device_type}' cannot be bound; bind an OrtValue")
    dtype = _numpy_type(element_type)
    if _dtypes.ELEMENT_TYPES[_dtypes.number_of(dtype)].bits < 8:
        raise UnsupportedError(f"an address of {dtype} elements cannot be bound; bind an OrtValue")
    if any(size < 0 for size in shape):
        raise InvalidArgumentError(f"a buffer cannot have the shape {list(shape)}")
    byte_count = math.prod(shape) * dtype.itemsize
    if byte_count > 0 and (address <= 0 or address % dtype.itemsize != 0):
        raise InvalidArgumentError(f"{address:#x} cannot be the address of {dtype} elements")
    memory = (ctypes.c_byte * byte_count).from_address(address)
    return Tensor(np.frombuffer(memoryview(memory), dtype).reshape(shape))
