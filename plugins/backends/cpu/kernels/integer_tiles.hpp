// An integer block in the matrix registers: two tiles of rows by two of columns at a time.
#pragma once

#include <algorithm>

#include "cpu/kernels/integer_block.hpp"
#include "cpu/simd/tiles.hpp"

namespace tenon::cpu {

inline constexpr int64_t kTileStripColumns = 2 * kMatrixRowBytes / kQuad;

/// A block's depth is whole tiles, and its columns are whole strips. Rows are read, and their sums
/// written, in whole tiles too.
template <class Tiles>
class TileMultiplier {
 public:
  void operator()(const IntegerBlock& block) {
    const int64_t steps = block.columns / kTileStripColumns * (block.depth / kMatrixRowBytes);
    upcoming_ = block.upcoming;
    lines_per_step_ = static_cast<uint32_t>(block.upcoming_bytes / kLineBytes + steps - 1) /
                      static_cast<uint32_t>(steps);
    for (int64_t column = 0; column < block.columns; column += kTileStripColumns) {
      if (block.rows > kMatrixRows) {
        multiply_strip<true>(block, column);
      } else {
        multiply_strip<false>(block, column);
      }
    }
  }

 private:
  static constexpr int64_t kLineBytes = 64;
  static constexpr int64_t kStripStride = kTileStripColumns * kQuad;
  static constexpr int64_t kSumStride = kSumColumns * sizeof(int32_t);
  static constexpr int64_t kHalf = kTileStripColumns / 2;

  enum Tile { kTopLeft, kTopRight, kBottomLeft, kBottomRight, kTop, kBottom, kLeft, kRight };

  template <bool kIsTall>
  void multiply_strip(const IntegerBlock& block, int64_t column) {
    tiles_.template zero<kTopLeft>();
    tiles_.template zero<kTopRight>();
    if constexpr (kIsTall) {
      tiles_.template zero<kBottomLeft>();
      tiles_.template zero<kBottomRight>();
    }
    const int64_t stride = block.a_stride;
    const int64_t lines = lines_per_step_;
    const int8_t* upcoming = upcoming_;
    const int8_t* b = block.panel + column * block.depth;
    for (const uint8_t *a = block.a, *end = a + block.depth; a != end; a += kMatrixRowBytes) {
      tiles_.template load<kTop>(a, stride);
      tiles_.template load<kLeft>(b, kStripStride);
      tiles_.template multiply_bytes<kTopLeft, kTop, kLeft>();
      tiles_.template load<kRight>(b + kMatrixRowBytes, kStripStride);
      tiles_.template multiply_bytes<kTopRight, kTop, kRight>();
      if constexpr (kIsTall) {
        tiles_.template load<kBottom>(a + kMatrixRows * stride, stride);
        tiles_.template multiply_bytes<kBottomLeft, kBottom, kLeft>();
        tiles_.template multiply_bytes<kBottomRight, kBottom, kRight>();
      }
      b += kMatrixRows * kStripStride;
      for (int64_t line = 0; line < lines; ++line, upcoming += kLineBytes) {
        __builtin_prefetch(upcoming, 0, 2);
      }
    }
    upcoming_ = upcoming;

    int32_t* sums = block.sums + column;
    tiles_.template store<kTopLeft>(sums, kSumStride);
    tiles_.template store<kTopRight>(sums + kHalf, kSumStride);
    if constexpr (kIsTall) {
      tiles_.template store<kBottomLeft>(sums + kMatrixRows * kSumColumns, kSumStride);
      tiles_.template store<kBottomRight>(sums + kMatrixRows * kSumColumns + kHalf, kSumStride);
    }
  }

  Tiles tiles_;
  const int8_t* upcoming_ = nullptr;
  int64_t lines_per_step_ = 0;
};

}  // namespace tenon::cpu
