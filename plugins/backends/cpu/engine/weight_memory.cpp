#include "cpu/engine/weight_memory.hpp"

#include <algorithm>

#include "cpu/engine/sizes.hpp"

namespace tenon::cpu {
namespace {

// Pages that are never touched cost nothing, but they count against the limit on memory. These two
// keep the unused ends of blocks to an eighth.
constexpr int64_t kLargestSharedBlock = 256 << 20;
constexpr int64_t kLargestSharedWeight = kLargestSharedBlock / 8;

}  // namespace

std::byte* WeightMemory::allocate(int64_t bytes) {
  const int64_t size = round_up(std::max<int64_t>(bytes, 1), 64);
  if (size > kLargestSharedWeight) {
    Block own = add_block(size);
    return take(own, size);
  }
  if (size > shared_.size - shared_.used) {
    // Blocks are large, as each may end in an unused huge page.
    const int64_t likely = std::max({size, expected_bytes_ - allocated_bytes_, allocated_bytes_});
    shared_ = add_block(std::min(likely, kLargestSharedBlock));
  }
  return take(shared_, size);
}

WeightMemory::Block WeightMemory::add_block(int64_t size) {
  return {blocks_.emplace_back(context_.allocate(size)).get(), size};
}

std::byte* WeightMemory::take(Block& block, int64_t size) {
  std::byte* memory = block.start + block.used;
  block.used += size;
  allocated_bytes_ += size;
  touch_pages(block);
  return memory;
}

/// Clearing a huge page takes as long as filling it, and threads that reach one together each clear
/// a copy. So they first touch a page each, running a little ahead of the weights.
void WeightMemory::touch_pages(Block& block) const {
  constexpr int64_t kHugePage = 2 << 20;
  constexpr int kMostPagesAtOnce = 4;
  const int64_t missing = ceil_div(block.used, kHugePage) - block.touched_pages;
  if (missing <= 0) {
    return;
  }
  const int64_t first = block.touched_pages;
  block.touched_pages =
      std::min(first + std::max<int64_t>(missing, std::min(pool_.size(), kMostPagesAtOnce)),
               ceil_div(block.size, kHugePage));
  pool_.parallel(block.touched_pages - first, kHugePage / 4, [&](int64_t begin, int64_t end, int) {
    for (int64_t page = first + begin; page < first + end; ++page) {
      block.start[page * kHugePage] = std::byte{0};
    }
  });
}

}  // namespace tenon::cpu
