#include "cpu/engine/weight_memory.hpp"

#include <algorithm>

#include "cpu/engine/tensor.hpp"

namespace tenon::cpu {

std::byte* WeightMemory::allocate(int64_t bytes) {
  const int64_t size = round_up(std::max<int64_t>(bytes, 1), 64);
  if (size > size_ - used_) {
    // Pages that are never touched cost nothing, but each block may end in an unused huge page.
    size_ = std::max({size, expected_bytes_ - allocated_bytes_, allocated_bytes_});
    blocks_.push_back(context_.allocate(size_));
    used_ = 0;
    touched_pages_ = 0;
  }
  std::byte* memory = blocks_.back().get() + used_;
  used_ += size;
  allocated_bytes_ += size;
  touch_pages();
  return memory;
}

/// Clearing a huge page takes as long as filling it, and threads that reach one together each clear
/// a copy. So they first touch a page each, running a little ahead of the weights.
void WeightMemory::touch_pages() {
  constexpr int64_t kHugePage = 2 << 20;
  constexpr int kMostPagesAtOnce = 4;
  const int64_t missing = ceil_div(used_, kHugePage) - touched_pages_;
  if (missing <= 0) {
    return;
  }
  const int64_t first = touched_pages_;
  touched_pages_ =
      std::min(first + std::max<int64_t>(missing, std::min(pool_.size(), kMostPagesAtOnce)),
               ceil_div(size_, kHugePage));
  std::byte* block = blocks_.back().get();
  pool_.parallel(touched_pages_ - first, kHugePage / 4, [&](int64_t begin, int64_t end, int) {
    for (int64_t page = first + begin; page < first + end; ++page) {
      block[page * kHugePage] = std::byte{0};
    }
  });
}

}  // namespace tenon::cpu
