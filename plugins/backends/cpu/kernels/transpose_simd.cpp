#include "cpu/kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/transpose_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// Each round separates even lanes from odd ones; log2(kLanes) rounds transpose the square.
HWY_INLINE void transpose_square([[maybe_unused]] Vector (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int64_t round = 1; round < kLanes; round *= 2) {
    Vector next[kLanes];
#pragma GCC unroll 8
    for (int64_t pair = 0; pair < kLanes / 2; ++pair) {
      next[pair] = hn::ConcatEven(kFloats, square[2 * pair + 1], square[2 * pair]);
      next[pair + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * pair + 1], square[2 * pair]);
    }
#pragma GCC unroll 16
    for (int64_t row = 0; row < kLanes; ++row) {
      square[row] = next[row];
    }
  }
#endif
}

/// Turns the planes of a colour image into pixels, and returns how many it has done.
HWY_INLINE int64_t interleave_three(const float* from, int64_t stride, int64_t columns, float* to) {
  int64_t column = 0;
  for (; column + kLanes <= columns; column += kLanes) {
    const float* source = from + column;
    hn::StoreInterleaved3(load(source), load(source + stride), load(source + 2 * stride), kFloats,
                          to + 3 * column);
  }
  return column;
}

void transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride) {
  const int64_t done =
      rows == 3 && to_stride == 3 ? interleave_three(from, from_stride, columns, to) : 0;
  for (int64_t row = 0; row < rows; row += kLanes) {
    const int64_t height = HWY_MIN(kLanes, rows - row);
    for (int64_t column = done; column < columns; column += kLanes) {
      const int64_t width = HWY_MIN(kLanes, columns - column);
      const float* source = from + row * from_stride + column;
      float* target = to + column * to_stride + row;
      Vector square[kLanes];
#pragma GCC unroll 16
      for (int64_t line = 0; line < kLanes; ++line) {
        prefetch_to_level2(source + (line + kLanes) * from_stride);
        square[line] = line < height ? load_first(source + line * from_stride, width) : splat(0);
      }
      transpose_square(square);
#pragma GCC unroll 16
      for (int64_t line = 0; line < kLanes; ++line) {
        if (line < width) {
          store_first(square[line], target + line * to_stride, height);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

Transpose transpose_kernel(Isa isa) {
  return TENON_FOR_ISA(isa, transpose);
}

}  // namespace tenon::cpu
#endif
