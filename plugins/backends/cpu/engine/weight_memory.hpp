// Memory for the weights of one program.
#pragma once

#include <span>
#include <vector>

#include "cpu/engine/thread_pool.hpp"
#include "tenon/plugin/backend.hpp"

namespace tenon::cpu {

/// Weights share a few large blocks, since those get huge pages.
class WeightMemory {
 public:
  WeightMemory(plugin::Context context, const ThreadPool& pool, int64_t expected_bytes)
      : context_(context), pool_(pool), expected_bytes_(expected_bytes) {}

  /// 64-byte aligned, and not cleared.
  std::byte* allocate(int64_t bytes);
  int64_t allocated_bytes() const { return allocated_bytes_; }

  std::vector<plugin::HostMemory> take_blocks() { return std::move(blocks_); }

 private:
  struct Block {
    std::byte* start = nullptr;
    int64_t size = 0;
    int64_t used = 0;
    int64_t touched_pages = 0;
  };

  Block add_block(int64_t size);
  std::byte* take(Block& block, int64_t size);
  void touch_pages(Block& block) const;

  plugin::Context context_;
  const ThreadPool& pool_;
  int64_t expected_bytes_;
  int64_t allocated_bytes_ = 0;
  std::vector<plugin::HostMemory> blocks_;
  Block shared_;
};

}  // namespace tenon::cpu
