// Exact products of 8-bit matrices, by multiplying and adding pairs of 16-bit numbers.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

/// c = a (b - zero points), for some rows of `a` and one panel of `b`.
struct IntegerBlock {
  const int16_t* a;  // less its zero point
  const int32_t* a_sums;
  int64_t rows;
  int64_t depth;  // a whole number of groups
  const int8_t* panel;
  const int32_t* zero_points;  // a whole panel's worth
  int64_t columns;
  int32_t* c;
  int64_t c_stride;
};

struct IntegerGemm {
  /// A panel holds this many columns. For each group of rows in turn, it has that group's elements
  /// of the first column, then of the second, and so on.
  int64_t panel_columns;
  int64_t group;
  /// How many rows of `a` are multiplied at once.
  int64_t tile_rows;

  /// to = (from ^ flip) - zero_point. Returns the sum of that.
  int32_t (*centre)(const uint8_t* from, int64_t count, uint8_t flip, int32_t zero_point,
                    int16_t* to);
  void (*multiply)(const IntegerBlock& block);
};

const IntegerGemm& integer_gemm(Isa isa);

}  // namespace tenon::cpu
