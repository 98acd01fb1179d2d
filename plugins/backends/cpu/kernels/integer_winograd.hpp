// Winograd's transforms for 3x3 filters of bytes, with no rounding. Inputs and weights fit 16 bits,
// and their products are summed modulo 2^32. The weights are scaled to whole numbers, and the last
// step divides that scale out of sums that are small enough to have survived it.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

struct IntegerTransforms {
  int64_t tile;  // the side of a square of outputs; that of its inputs is greater by 2
  /// Along each axis, a row of this times three taps gives one point of the weights.
  std::array<std::array<int32_t, 3>, 6> filter;
  // Both in size.
  int32_t largest_weight;
  int32_t largest_sum;

  /// From a square of pixels to a row of words for each point. Goes by whole vectors.
  void (*input)(const uint8_t* pixels, int64_t channels, int16_t* to, int64_t point_stride);
  /// From a row of sums for each point to a square of rows of kSumColumns. Goes by whole vectors.
  void (*output)(const int32_t* sums, int64_t point_stride, int64_t columns, int32_t* to,
                 int64_t line_stride);

  int64_t side() const { return tile + 2; }
  int64_t points() const { return side() * side(); }
};

/// For tiles of 2 and of 4.
const std::array<IntegerTransforms, 2>& integer_transforms(Isa isa);

}  // namespace tenon::cpu
