// The innermost layer of products in bfloat16, which need AVX-512 BF16 or AMX.
//
// Both operands are cut into squares of 32 x 32 elements, and the depth is padded with zeros.
//
//   a strip of a    [depth / 32][32 rows][32]
//   a panel of b    [depth / 2][32 columns][2]
#pragma once

#include <cstdint>
#include <span>

#include "cpu/kernels/destination.hpp"

namespace tenon::cpu {

using Bfloat16 = uint16_t;

inline constexpr int64_t kSquareSide = 32;
inline constexpr int64_t kSquareSize = kSquareSide * kSquareSide;

/// Some rows of a, each in pieces of equal length.
struct StripSource {
  const float* data;
  std::span<const int64_t> rows;    // offsets from `data`
  std::span<const int64_t> pieces;  // offsets within a row
  int64_t piece_length;
};

/// Consecutive strips times consecutive panels.
struct Bf16Block {
  int64_t rows;
  int64_t columns;
  int64_t squares;  // along the depth
  const Bfloat16* a;
  int64_t strip_stride;
  const int64_t* square_offsets;  // within a strip; null if they follow one another
  const Bfloat16* b;
  int64_t panel_size;
  /// How many panels from the second on should be brought into the cache ahead of their turn.
  int64_t panels_to_fetch;
  Destination output;
  const int64_t* c_offsets;  // of each row; negative if it is not wanted
};

struct Bf16Kernels {
  void (*pack_strip)(const StripSource& source, int64_t square_stride, Bfloat16* to);
  /// Packs one square of a panel, from up to 32 rows of up to 32 columns.
  void (*pack_square)(const float* from, int64_t stride, int64_t rows, int64_t columns,
                      Bfloat16* to);
  void (*multiply)(const Bf16Block& block);
};

/// Null unless the extensions include bf16.
const Bf16Kernels* bf16_kernels(const Extensions& extensions);

}  // namespace tenon::cpu
