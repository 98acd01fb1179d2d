// Transposes a matrix of 4-byte elements.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

/// to[column * to_stride + row] = from[row * from_stride + column]
using Transpose = void (*)(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                           float* to, int64_t to_stride);

Transpose transpose_kernel(Isa isa);

}  // namespace tenon::cpu
