// The innermost layer of every matrix product: some rows of a, times one panel of b.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

/// The most rows that are held in registers at once.
inline constexpr int64_t kTileRows = 6;

struct Block {
  int64_t rows = 0;
  int64_t columns = 0;  // at most a panel's

  const float* a = nullptr;
  const int64_t* a_offsets = nullptr;  // of each row
  const int64_t* pieces = nullptr;     // offsets within a row
  int64_t piece_count = 1;
  int64_t piece_length = 0;
  const float* b = nullptr;  // rows of whole vectors, one for each element of the pieces
  float* c = nullptr;
  const int64_t* c_offsets = nullptr;

  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* addend = nullptr;  // at c's offsets
  bool clamps = false;
  float low = 0;
  float high = 0;

  /// The part of b that is needed next, to be brought into the cache meanwhile.
  const float* upcoming = nullptr;
  int64_t upcoming_bytes = 0;
};

struct BlockKernels {
  int64_t lanes;
  int64_t panel_columns;
  void (*multiply)(const Block& block);
  /// Copies rows of at most a panel's width, and pads each with zeros to whole vectors.
  void (*pack)(const float* from, int64_t stride, int64_t rows, int64_t columns, float* to);
};

const BlockKernels& block_kernels(Isa isa);

}  // namespace tenon::cpu
