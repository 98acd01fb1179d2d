#include "gpu/ops/product_tiling.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/tensor.hpp"

namespace tenon::gpu {
namespace {

using enum Tile::Unit;

// The tiles were chosen, and the costs fitted, on timings of suite models' products on an
// NVIDIA H100. Only the ratios of the times matter. Many small workgroups on a processor hide
// latency better than a second copy of both operands in shared memory.
constexpr Tile kTiles[] = {
    {kThread, 64, 128, 16, 8, 8, 1, {226, 917, 43, 3}},
    {kThread, 64, 64, 16, 8, 4, 1, {177, 624, 19, 4}},
    {kThread, 64, 32, 16, 4, 4, 1, {143, 506, 21, 8}},
    {kThread, 64, 32, 32, 4, 4, 2, {146, 477, 42, 16}},
    {kThread, 32, 64, 32, 8, 4, 2, {176, 628, 63, 4}},
    {kThread, 32, 32, 64, 4, 4, 4, {122, 459, 80, 16}},
    {kThread, 16, 32, 64, 4, 4, 8, {109, 403, 66, 4}},
    {kThread, 8, 16, 64, 4, 4, 16, {59, 315, 88, 16}},
    {kSubgroup, 64, 128, 32, 32, 64, 1, {1071, 622, 278, 16}},
    {kSubgroup, 64, 64, 64, 32, 32, 1, {846, 653, 220, 16}},
    {kSubgroup, 64, 64, 128, 32, 32, 4, {614, 436, 332, 16}},
    {kSubgroup, 64, 32, 32, 32, 16, 1, {412, 483, 105, 16}},
    {kSubgroup, 32, 32, 128, 32, 32, 4, {403, 634, 225, 16}},
    {kSubgroup, 16, 32, 256, 16, 32, 8, {257, 619, 416, 16}},
    {kPacked, 64, 256, 64, 64, 32, 1, {1752, 776, 214, 2}},
    {kPacked, 96, 128, 64, 96, 32, 1, {1914, 683, 296, 2}},
    {kPacked, 32, 256, 64, 32, 32, 1, {1540, 623, 159, 3}},
    {kPacked, 48, 128, 64, 48, 32, 1, {1957, 565, 355, 3}},
    {kPacked, 64, 64, 64, 32, 32, 1, {1642, 565, 212, 3}},
    {kPacked, 32, 64, 128, 32, 32, 2, {1369, 609, 253, 3}},
    {kPacked, 32, 64, 256, 32, 32, 4, {612, 358, 567, 8}},
    {kPacked, 32, 32, 64, 16, 32, 2, {773, 432, 174, 16}},
};

constexpr int64_t kSplitCounts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32};

/// The most loop iterations in one step through the depth, if the driver unrolls nothing.
constexpr int64_t kMostIterationsInAStep = 256;

constexpr double kJoinNanoseconds = 3800;
constexpr double kJoinInANormNanoseconds = 1200;
constexpr double kJoinedFloatsPerNanosecond = 10;  // by one processor
constexpr double kStartInSteps = 3;

double estimate_nanoseconds(const Tile& tile, const Tiling& tiling, const ProductExtents& extents,
                            Join join, const Limits& limits) {
  const int64_t groups = extents.batches * tiling.splits * ceil_div(extents.rows, tile.rows) *
                         ceil_div(extents.columns, tile.columns);
  const int64_t turns = ceil_div(groups, limits.processors);
  const double busy = 1.0 * turns * tile.rows * tile.columns *
                      (tiling.split_depth + tile.cost.fixed_terms) / tile.cost.rate;
  const double waiting = ceil_div(turns, tile.cost.resident) *
                         (ceil_div(tiling.split_depth, tile.depth) + kStartInSteps) *
                         tile.cost.step_latency;
  const double parts = 1.0 * tiling.splits * extents.batches * extents.rows * extents.columns;
  const double joining = (join == Join::kAlone ? kJoinNanoseconds : kJoinInANormNanoseconds) +
                         parts / (kJoinedFloatsPerNanosecond * limits.processors);
  return std::hypot(busy, waiting) + (tiling.splits > 1 ? joining : 0);
}

Tiling split_into(int64_t splits, size_t index, const Tile& tile, int64_t depth) {
  const int64_t steps = std::max<int64_t>(ceil_div(depth, tile.depth), 1);
  const int64_t steps_each = ceil_div(steps, splits);
  return {index, ceil_div(steps, steps_each), steps_each * tile.depth};
}

/// Each split is a dispatch of its own, so there are no more of them than the limits ask for.
Tiling tiling_in_turns(std::span<const Tile> candidates, const ProductExtents& extents,
                       const Limits& limits) {
  const auto in_one_turn = [&](const Tile& tile) {
    const int64_t covered = limits.max_loop_iterations / kMostIterationsInAStep * tile.depth;
    return std::min({round_up(extents.depth + 1, 4), limits.max_reduction / 4 * 4, covered});
  };
  const auto time_of = [&](const Tile& tile) {
    const Tiling turn{0, 1, in_one_turn(tile)};
    return ceil_div(extents.depth, turn.split_depth) *
           estimate_nanoseconds(tile, turn, extents, Join::kAlone, limits);
  };
  const auto best =
      std::min_element(candidates.begin(), candidates.end(),
                       [&](const Tile& a, const Tile& b) { return time_of(a) < time_of(b); });
  const int64_t turns = std::max<int64_t>(ceil_div(extents.depth, in_one_turn(*best)), 1);
  return {static_cast<size_t>(best - candidates.begin()), turns, in_one_turn(*best)};
}

bool can_run(const Tile& tile, const Limits& limits) {
  return (tile.unit == kThread) == (limits.matrices == Matrices::kNone) &&
         tile.shared_bytes() <= limits.shared_memory_bytes;
}

}  // namespace

uint32_t Tile::shared_bytes() const {
  if (has_packed_weights()) {
    constexpr int kMostQuadsInAPass = 8;
    return 16 * std::max(2 * left_packs(), slices > 1 ? kMostQuadsInAPass * threads() : 0);
  }
  const int staged = 16 * (left_packs() + depth * right_pitch());
  if (unit == kThread) {
    return std::max(staged, slices > 1 ? slices * rows * columns * 4 : 0);
  }
  const int band_rows = 16 * rows / own_rows;
  return std::max(staged, slices * band_rows * (columns + 8) * 4);
}

std::vector<Tile> candidate_tiles(const ProductExtents& extents, bool has_packed_weights, Join join,
                                  const Limits& limits) {
  std::vector<Tile> tiles;
  for (const Tile& tile : kTiles) {
    const bool suits = has_packed_weights
                           ? tile.has_packed_weights() && extents.depth % tile.depth == 0
                           : !tile.has_packed_weights();
    if (suits && can_run(tile, limits)) {
      tiles.push_back(tile);
    }
  }
  if (std::min({extents.batches, extents.rows, extents.columns, extents.depth}) >= 0) {
    return {tiles[choose_tiling(tiles, extents, join, limits).tile]};
  }
  return tiles;
}

Tiling choose_tiling(std::span<const Tile> candidates, const ProductExtents& extents, Join join,
                     const Limits& limits) {
  if (limits.max_reduction > 0) {
    return tiling_in_turns(candidates, extents, limits);
  }
  const int64_t result_bytes = extents.batches * extents.rows * extents.columns * 4;
  Tiling best;
  double least = HUGE_VAL;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Tile& tile = candidates[index];
    const int64_t most_steps = limits.max_loop_iterations / kMostIterationsInAStep;
    const int64_t fewest = ceil_div(extents.depth, most_steps * tile.depth);
    for (const int64_t splits : kSplitCounts) {
      if (splits > 1 && static_cast<uint64_t>(result_bytes * splits) > limits.max_region_bytes) {
        break;
      }
      const Tiling tiling = split_into(std::max(splits, fewest), index, tile, extents.depth);
      if (const double time = estimate_nanoseconds(tile, tiling, extents, join, limits);
          time < least) {
        least = time;
        best = tiling;
      }
    }
  }
  return best;
}

}  // namespace tenon::gpu
