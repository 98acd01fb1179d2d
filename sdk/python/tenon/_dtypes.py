"""Element types, which Tenon numbers as ONNX does and names as NumPy and ml_dtypes do."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tenon._reports import UnavailableError, UnsupportedError

Array = npt.NDArray[Any]


class ElementType(NamedTuple):
    name: str
    onnx_name: str
    bits: int


ELEMENT_TYPES = {
    0: ElementType("undefined", "undefined", 0),
    1: ElementType("float32", "float", 32),
    2: ElementType("uint8", "uint8", 8),
    3: ElementType("int8", "int8", 8),
    4: ElementType("uint16", "uint16", 16),
    5: ElementType("int16", "int16", 16),
    6: ElementType("int32", "int32", 32),
    7: ElementType("int64", "int64", 64),
    9: ElementType("bool", "bool", 8),
    10: ElementType("float16", "float16", 16),
    11: ElementType("float64", "double", 64),
    12: ElementType("uint32", "uint32", 32),
    13: ElementType("uint64", "uint64", 64),
    16: ElementType("bfloat16", "bfloat16", 16),
    17: ElementType("float8_e4m3fn", "float8e4m3fn", 8),
    18: ElementType("float8_e4m3fnuz", "float8e4m3fnuz", 8),
    19: ElementType("float8_e5m2", "float8e5m2", 8),
    20: ElementType("float8_e5m2fnuz", "float8e5m2fnuz", 8),
    21: ElementType("uint4", "uint4", 4),
    22: ElementType("int4", "int4", 4),
    23: ElementType("float4_e2m1fn", "float4e2m1", 4),
    24: ElementType("float8_e8m0fnu", "float8e8m0", 8),
    25: ElementType("uint2", "uint2", 2),
    26: ElementType("int2", "int2", 2),
}
NUMBERS = {element.name: number for number, element in ELEMENT_TYPES.items()}
LAST_NUMPY_TYPE = NUMBERS["uint64"]


def number_of(dtype: npt.DTypeLike) -> int:
    name = dtype if isinstance(dtype, str) and dtype in NUMBERS else np.dtype(dtype).name
    if name not in NUMBERS:
        raise UnsupportedError(f"tensors of {name} are not supported")
    return NUMBERS[name]


def numpy_type(number: int) -> np.dtype[Any]:
    name = ELEMENT_TYPES[number].name
    if number <= LAST_NUMPY_TYPE:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnavailableError(f"arrays of {name} need the package ml_dtypes") from None
    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)


def onnx_tensor_type(name: str) -> str:
    """As in "tensor(float)", for "float32"."""
    return f"tensor({ELEMENT_TYPES[NUMBERS[name]].onnx_name})"


def pack(octets: Array, bits: int) -> Array:
    """ml_dtypes gives each narrow element a byte, where Tenon packs them from the low bits up."""
    if bits >= 8:
        return octets
    planes = np.unpackbits(octets[:, None], axis=1, count=bits, bitorder="little")
    return np.packbits(planes, bitorder="little")


def unpack(octets: Array, bits: int, count: int) -> Array:
    if bits >= 8:
        return octets
    planes = np.unpackbits(octets, count=count * bits, bitorder="little").reshape(count, bits)
    return np.packbits(planes, axis=1, bitorder="little")
