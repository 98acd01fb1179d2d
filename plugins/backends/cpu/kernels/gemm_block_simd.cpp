#include "cpu/kernels/gemm_block.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/gemm_block_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// Calls `visit(row, vector)` on each place in a tile.
template <int kRows, int kVectors, class Visit>
HWY_INLINE void for_each_sum(const Visit& visit) {
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) {
      visit(row, vector);
    }
  }
}

/// `tail` is the number of columns in the last vector.
template <int kVectors>
HWY_INLINE Vector load_columns(const float* row, int vector, int64_t tail) {
  row += vector * kLanes;
  return vector + 1 < kVectors ? load(row) : load_first(row, tail);
}

template <int kVectors>
HWY_INLINE Vector load_or_zero(const float* row, int vector, int64_t tail) {
  return row != nullptr ? load_columns<kVectors>(row, vector, tail) : splat(0);
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Block& block, const int64_t* c_offsets, int64_t tail,
                            Vector (&sums)[kRows][kVectors]) {
  if (block.scale != nullptr) {
    for_each_sum<kRows, kVectors>([&](int row, int vector) TENON_INLINE_LAMBDA {
      const Vector scale = load_columns<kVectors>(block.scale, vector, tail);
      sums[row][vector] =
          hn::MulAdd(sums[row][vector], scale, load_or_zero<kVectors>(block.bias, vector, tail));
    });
  }
  if (const float* addend = block.addend) {
    for_each_sum<kRows, kVectors>([&](int row, int vector) TENON_INLINE_LAMBDA {
      sums[row][vector] += load_columns<kVectors>(addend + c_offsets[row], vector, tail);
    });
  }
  if (block.clamps) {
    const Vector low = splat(block.low);
    const Vector high = splat(block.high);
    for_each_sum<kRows, kVectors>([&](int row, int vector) TENON_INLINE_LAMBDA {
      sums[row][vector] = clamp(sums[row][vector], low, high);
    });
  }
  float* c[kRows];
  for (int row = 0; row < kRows; ++row) {
    c[row] = block.c + c_offsets[row];
  }
  for_each_sum<kRows, kVectors>([&](int row, int vector) TENON_INLINE_LAMBDA {
    if (vector + 1 < kVectors) {
      store(sums[row][vector], c[row] + vector * kLanes);
    } else {
      store_up_to(sums[row][vector], c[row] + vector * kLanes, tail);
    }
  });
}

/// Walks over the upcoming part of b, a little for each row of the current one.
struct Lookahead {
  const char* next;
  int64_t step;
};

/// A tile that is one vector wide has too few sums to hide the latency of a multiply-add, and one
/// load for each. So odd rows of b get sums of their own, and there is less prefetching. Returns
/// how much of the piece is left.
template <int kRows>
HWY_INLINE int64_t add_narrow_rows(const float* (&a)[kRows], const float*& b, int64_t length,
                                   Vector (&even)[kRows][1], Vector (&odd)[kRows],
                                   Lookahead& lookahead) {
  constexpr int kAtOnce = 4;
  for (; length >= kAtOnce; length -= kAtOnce, b += kAtOnce * kLanes) {
#pragma GCC unroll 4
    for (int index = 0; index < kAtOnce; ++index) {
      const Vector weights = load(b + index * kLanes);
#pragma GCC unroll 6
      for (int row = 0; row < kRows; ++row) {
        Vector& sum = index % 2 == 0 ? even[row][0] : odd[row];
        sum = hn::MulAdd(splat(a[row][index]), weights, sum);
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      a[row] += kAtOnce;
      asm("" : "+r"(a[row]));  // or the rows would share an index, which costs an operation each
    }
    prefetch_to_level2(lookahead.next);
    lookahead.next += kAtOnce * lookahead.step;
  }
  return length;
}

/// Computes `tiles` tiles of kRows rows, starting at row `first`.
template <int kRows, int kVectors>
void multiply_tiles(const Block& block, int64_t first, int64_t tiles, Lookahead& lookahead) {
  const int64_t tail = block.columns - (kVectors - 1) * kLanes;
  // Sums that need no scaling start from the bias.
  const float* start = block.scale == nullptr ? block.bias : nullptr;
  Lookahead ahead = lookahead;
  for (; tiles > 0; --tiles, first += kRows) {
    const int64_t* c_offsets = block.c_offsets + first;
    Vector sums[kRows][kVectors];
    const float* destination = block.addend != nullptr ? block.addend : block.c;
    for_each_sum<kRows, kVectors>([&](int row, int vector) TENON_INLINE_LAMBDA {
      sums[row][vector] = row == 0 ? load_or_zero<kVectors>(start, vector, tail) : sums[0][vector];
      if (vector * kLanes % 16 == 0) {
        prefetch(destination + c_offsets[row] + vector * kLanes);
      }
    });

    Vector spare[kRows];
    for (Vector& sum : spare) {
      sum = splat(0);
    }

    const float* b = block.b;
    for (int64_t piece = 0; piece < block.piece_count; ++piece) {
      const float* a[kRows];
      for (int row = 0; row < kRows; ++row) {
        a[row] = block.a + block.pieces[piece] + block.a_offsets[first + row];
      }
      int64_t length = block.piece_length;
      if constexpr (kVectors == 1) {
        length = add_narrow_rows(a, b, length, sums, spare, ahead);
      }
#pragma GCC unroll 2
      for (int64_t index = 0; index < length; ++index) {
        Vector weights[kVectors];
        for (int vector = 0; vector < kVectors; ++vector) {
          weights[vector] = load(b + vector * kLanes);
        }
        for_each_sum<kRows, kVectors>([&](int row, int vector) TENON_INLINE_LAMBDA {
          sums[row][vector] = hn::MulAdd(splat(a[row][index]), weights[vector], sums[row][vector]);
        });
        b += kVectors * kLanes;
        prefetch(b + kRowsAhead * kVectors * kLanes);
        prefetch_to_level2(ahead.next);
        ahead.next += ahead.step;
      }
    }
    if constexpr (kVectors == 1) {
      for (int row = 0; row < kRows; ++row) {
        sums[row][0] += spare[row];
      }
    }
    finish_tile<kRows, kVectors>(block, c_offsets, tail, sums);
  }
  lookahead = ahead;
}

using MultiplyTiles = void (*)(const Block&, int64_t, int64_t, Lookahead&);

template <int kVectors = kPanelVectors>
MultiplyTiles tile_kernel(int64_t rows, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      return tile_kernel<kVectors - 1>(rows, vectors);
    }
  }
  static constexpr MultiplyTiles kByRows[kTileRows] = {
      multiply_tiles<1, kVectors>, multiply_tiles<2, kVectors>, multiply_tiles<3, kVectors>,
      multiply_tiles<4, kVectors>, multiply_tiles<5, kVectors>, multiply_tiles<6, kVectors>,
  };
  return kByRows[rows - 1];
}

void multiply_block(const Block& block) {
  // Tiles differ by at most one row, since a short one would leave the multipliers idle.
  // Blocks are small, and 32-bit division is several times faster.
  const uint32_t tiles = (block.rows + kTileRows - 1) / kTileRows;
  const uint32_t rows = static_cast<uint32_t>(block.rows) / tiles;
  const uint32_t taller_tiles = block.rows - rows * tiles;
  const int64_t vectors = (block.columns + kLanes - 1) / kLanes;

  const uint32_t steps = HWY_MAX(tiles * block.piece_count * block.piece_length, 1);
  Lookahead lookahead{
      reinterpret_cast<const char*>(block.upcoming != nullptr ? block.upcoming : block.b),
      HWY_MIN(static_cast<uint32_t>(block.upcoming_bytes + steps - 1) / steps, 64)};
  if (taller_tiles > 0) {
    tile_kernel(rows + 1, vectors)(block, 0, taller_tiles, lookahead);
  }
  tile_kernel(rows, vectors)(block, taller_tiles * (rows + 1), tiles - taller_tiles, lookahead);
}

void pack_panel(const float* from, int64_t stride, int64_t rows, int64_t columns, float* to) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kLanes, to += kLanes) {
      prefetch(from + (row + kRowsAhead) * stride + column);
      store(load_up_to(from + row * stride + column, columns - column), to);
    }
  }
}

constexpr BlockKernels kBlockKernels{kLanes, kPanelVectors* kLanes, multiply_block, pack_panel};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const BlockKernels& block_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kBlockKernels);
}

}  // namespace tenon::cpu
#endif
