// The innermost layer of every integer product: some rows of unsigned bytes, times one panel of
// signed ones.
//
// A panel has up to kSumColumns columns, cut into strips. For each four rows in turn, a strip has
// those four bytes of its first column, then of its second, and so on.
#pragma once

#include <cstdint>

#include "cpu/kernels/integer_sums.hpp"
#include "cpu/kernels/window.hpp"

namespace tenon::cpu {

inline constexpr int64_t kQuad = 4;

struct IntegerBlock {
  const uint8_t* a;
  int64_t a_stride;
  int64_t rows;
  int64_t depth;  // whole quads
  const int8_t* panel;
  int64_t columns;  // whole vectors
  int32_t* sums;    // rows of kSumColumns

  /// Weights that are needed next, to be brought into the cache meanwhile.
  const int8_t* upcoming;
  int64_t upcoming_bytes;
};

/// One vector of a strip, with the weights that were taken out of it.
struct Remainder {
  int8_t weights[64];
  int32_t row;
  int32_t column;  // in the panel
};

struct Strip {
  int8_t* weights;
  int64_t depth;
  int64_t first_column;  // in the panel
  int64_t columns;
};

/// The bytes under each position of a window, as the rows of a matrix. The images are dense, with
/// their channels last.
struct Patches {
  const uint8_t* data = nullptr;
  const uint8_t* end = nullptr;
  Window window;
  int64_t pixel_stride = 0;
  int64_t channels = 0;  // those of a pixel that are taken
  uint8_t flip = 0;
  uint8_t padding = 0;  // already flipped
};

struct IntegerKernels {
  using Multiply = void (*)(const IntegerBlock& block);

  int64_t lanes;
  int64_t strip_columns;
  int64_t tile_rows;

  /// Exact on any processor, in 16 bits. Its `a` comes from `to_words`.
  Multiply multiply_words;
  /// On x86. It adds pairs of products in 16 bits, so it needs the remainders taken out.
  Multiply multiply_pairs;
  /// On x86. Both matrices hold two 16-bit numbers in place of every four bytes.
  Multiply multiply_word_pairs;
  /// With VNNI, and with a model of it.
  Multiply multiply_quads;
  Multiply multiply_emulated_quads;

  void (*add_remainders)(const IntegerBlock& block, const Remainder* first, const Remainder* end);
  /// Sums each column, and counts the vectors with a pair of weights that could overflow 16 bits.
  int64_t (*survey)(const Strip& strip, int32_t* sums);
  /// Moves one weight of each pair out of those vectors. Returns the end of what it wrote.
  Remainder* (*take_remainders)(const Strip& strip, Remainder* to);

  /// May write a vector past the end of each row.
  void (*gather)(const Patches& patches, int64_t first_row, int64_t rows, uint8_t* to,
                 int64_t stride);
  /// Doubles the size of whole vectors of bytes.
  void (*to_words)(const uint8_t* from, int64_t bytes, uint8_t* to);
  uint32_t (*sum_bytes)(const uint8_t* from, int64_t count);
};

const IntegerKernels& integer_kernels(Isa isa);

}  // namespace tenon::cpu
