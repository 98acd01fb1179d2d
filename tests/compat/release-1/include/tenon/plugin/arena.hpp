// Lays out a partition's intermediate tensors in one block of scratch memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace tenon::plugin {

/// Replays a schedule's allocations and releases at bind time, and hands out offsets. The gap that
/// fits best is reused first.
class ArenaPlanner {
 public:
  explicit ArenaPlanner(uint64_t alignment = 64) : alignment_(alignment) {}

  uint64_t allocate(uint64_t bytes) {
    const uint64_t size = std::max<uint64_t>(1, (bytes + alignment_ - 1) / alignment_) * alignment_;
    uint64_t offset = end_before(live_.end());
    if (const auto best = gaps_.lower_bound({size, 0}); best != gaps_.end()) {
      const auto [gap_size, gap_offset] = *best;
      offset = gap_offset;
      gaps_.erase(best);
      if (gap_size > size) {
        gaps_.emplace(gap_size - size, offset + size);
      }
    }
    live_.emplace(offset, offset + size);
    peak_ = std::max(peak_, offset + size);
    return offset;
  }

  void release(uint64_t offset) {
    const auto block = live_.find(offset);
    if (block == live_.end()) {
      return;
    }
    const uint64_t start = end_before(block);
    const uint64_t end = block->second;
    gaps_.erase({offset - start, start});
    if (const auto next = live_.erase(block); next != live_.end()) {
      gaps_.erase({next->first - end, end});
      gaps_.emplace(next->first - start, start);
    }
  }

  /// The size of the block that holds everything.
  uint64_t bytes() const { return peak_; }

 private:
  using Blocks = std::map<uint64_t, uint64_t>;  // from where each starts to where it ends

  uint64_t end_before(Blocks::const_iterator block) const {
    return block == live_.begin() ? 0 : std::prev(block)->second;
  }

  uint64_t alignment_;
  uint64_t peak_ = 0;
  Blocks live_;
  std::set<std::pair<uint64_t, uint64_t>> gaps_;  // before live blocks: each size and offset
};

}  // namespace tenon::plugin
