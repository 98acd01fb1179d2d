// Linear interpolation along one axis.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

/// Makes `count` slices of `width` elements. Slice j lies a fraction weights[j] of the way from
/// slice picks[j] of `from` to the next, which is not read when that is zero.
using Interpolate = void (*)(const float* from, const int64_t* picks, const float* weights,
                             int64_t count, int64_t width, float* to);

Interpolate interpolate_kernel(Isa isa);

}  // namespace tenon::cpu
