// Lays out a partition's intermediate tensors in one block of scratch memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tenon::plugin {

/// Replays a schedule's allocations and releases at bind time, and hands out offsets. The gap that
/// fits best is reused first.
class ArenaPlanner {
 public:
  explicit ArenaPlanner(uint64_t alignment = 64) : alignment_(alignment) {}

  uint64_t allocate(uint64_t bytes) {
    const uint64_t size = std::max<uint64_t>(1, (bytes + alignment_ - 1) / alignment_) * alignment_;
    Block best{live_.empty() ? 0 : live_.back().end(), UINT64_MAX};
    auto before = live_.end();
    uint64_t gap_start = 0;
    for (auto block = live_.begin(); block != live_.end(); ++block) {
      const uint64_t gap = block->offset - gap_start;
      if (gap >= size && gap < best.size) {
        best = {gap_start, gap};
        before = block;
      }
      gap_start = block->end();
    }
    live_.insert(before, {best.offset, size});
    peak_ = std::max(peak_, best.offset + size);
    return best.offset;
  }

  void release(uint64_t offset) {
    std::erase_if(live_, [offset](const Block& block) { return block.offset == offset; });
  }

  /// The size of the block that holds everything.
  uint64_t bytes() const { return peak_; }

 private:
  struct Block {
    uint64_t offset;
    uint64_t size;

    uint64_t end() const { return offset + size; }
  };

  uint64_t alignment_;
  uint64_t peak_ = 0;
  std::vector<Block> live_;  // by offset
};

}  // namespace tenon::plugin
