#include "sdk/support/memory.hpp"

#include <algorithm>
#include <cstdint>

#include "os/memory.hpp"

namespace tenon {

// Large blocks bypass malloc, which would keep them, and their alignment gaps, after release.
void* allocate_aligned(size_t bytes) noexcept {
  constexpr size_t kCacheLineBytes = 64;
  if (bytes < os::kHugePageBytes) {
    const size_t lines = (std::max<size_t>(bytes, 1) + kCacheLineBytes - 1) / kCacheLineBytes;
    return os::allocate_small(lines * kCacheLineBytes, kCacheLineBytes);
  }
  return bytes <= PTRDIFF_MAX ? os::allocate_large(bytes) : nullptr;
}

void release_aligned(void* memory, size_t bytes) noexcept {
  if (bytes < os::kHugePageBytes) {
    os::release_small(memory);
  } else if (memory != nullptr) {
    os::release_large(memory, bytes);
  }
}

void return_free_memory() noexcept {
  os::trim_heap();
}

}  // namespace tenon
