// How a matrix product is shared out among workgroups.
#pragma once

#include <span>
#include <vector>

#include "gpu/device.hpp"

namespace tenon::gpu {

struct ProductExtents {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

/// A tile for packed weights must divide their depth. At a multiple of this, one suits every size.
constexpr int64_t kPackedDepthUnit = 64;

/// A configuration of glsl/product.glsl or glsl/product_packed.glsl.
struct Tile {
  struct Cost {
    /// Multiply-adds that one processor does in a nanosecond, when it has enough workgroups.
    double rate;
    /// Nanoseconds for one step through the depth, when it has only one.
    double step_latency;
    /// Starting a tile and storing it take as long as this many terms.
    double fixed_terms;
    /// The workgroups that wait side by side on a processor. Any more wait for their turn.
    int resident;
  };

  /// What computes a block of sums.
  enum class Unit {
    kThread,    // in float32
    kSubgroup,  // on cooperative matrices
    kPacked,    // a subgroup too, which loads packed weights straight into its registers
  };

  Unit unit;
  int rows;
  int columns;
  int depth;
  int own_rows;  // of one unit
  int own_columns;
  int slices;
  Cost cost;

  bool has_packed_weights() const { return unit == Unit::kPacked; }
  int threads() const {
    return rows / own_rows * (columns / own_columns) * slices * (unit == Unit::kThread ? 1 : 32);
  }
  /// The terms in 16 bytes of shared memory.
  int pack() const { return unit == Unit::kThread ? 4 : 8; }
  /// Packs from one line of an operand to the next. Padding keeps lines in different memory banks.
  /// For threads, a line of the left operand is a term; otherwise it is a row.
  int left_pitch() const { return (unit == Unit::kThread ? rows : depth) / pack() + 1; }
  int left_packs() const { return (unit == Unit::kThread ? depth : rows) * left_pitch(); }
  int right_pitch() const { return columns / pack() + (unit == Unit::kThread ? 0 : 1); }
  uint32_t shared_bytes() const;
};

/// Whether adding up the splits takes a dispatch more, or rides in one that was needed anyway.
enum class Join { kAlone, kInANorm };

struct Tiling {
  size_t tile = 0;  // an index into the candidates
  int64_t splits = 1;
  int64_t split_depth = 0;
};

/// The tiles that may be best at some size. An unknown extent is negative.
std::vector<Tile> candidate_tiles(const ProductExtents& extents, bool has_packed_weights, Join join,
                                  const Limits& limits);

/// The fastest by an estimate.
Tiling choose_tiling(std::span<const Tile> candidates, const ProductExtents& extents, Join join,
                     const Limits& limits);

}  // namespace tenon::gpu
