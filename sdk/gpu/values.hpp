// How GLSL holds, converts and computes with each element type.
//
// A cell is an element in memory; a value is what arithmetic works on. Values are float for floats
// of up to 32 bits, int, uint and bool, and for 64-bit integers ivec2 and uvec2, low word first.
// Every value type has add, subtract, multiply, divide, less, maximum, minimum and is_nan.
#pragma once

#include <string>

#include "gpu/kernel.hpp"
#include "tenon/dtype.hpp"

namespace tenon::gpu {

/// Whether it has values. The other types can only be moved.
bool is_computable(DType dtype);

std::string cell_type(DType dtype);
/// A type that moves a cell's bits unchanged.
std::string bits_type(DType dtype);
std::string value_type(DType dtype);

/// Adds the functions on this type's values to a kernel's library.
void include_values(KernelSpec& spec, DType dtype);
/// The same, and for a body that serves any type, the macros VALUE, VALUE_OF(cell), CELL_OF(value).
void define_values(KernelSpec& spec, DType dtype);

// Each of these takes and returns a GLSL expression.

std::string value_of_cell(DType dtype, const std::string& cell);
/// `saturate` concerns only floats of 16 bits or fewer.
std::string cell_of_value(DType dtype, const std::string& value, bool saturate = false);
/// Between value types. The result is not yet rounded or wrapped to a narrow type.
std::string converted(DType from, DType to, const std::string& value);
/// The value of the element that has these bits.
std::string value_of_bits(DType dtype, uint64_t bits);

}  // namespace tenon::gpu
