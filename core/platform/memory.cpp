#include "core/platform/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace tenon {
namespace {

constexpr size_t kCacheLineBytes = 64;
constexpr size_t kHugePageBytes = size_t{2} << 20;

size_t round_up_to(size_t number, size_t step) {
  return (number + step - 1) / step * step;
}

/// Large blocks bypass malloc, which would keep them, and their alignment gaps, after release.
void* map_huge_pages(size_t bytes) {
  const size_t size = round_up_to(bytes, static_cast<size_t>(::sysconf(_SC_PAGESIZE)));
  void* mapping = ::mmap(nullptr, size + kHugePageBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t lead = round_up_to(address, kHugePageBytes) - address;
  std::byte* block = static_cast<std::byte*>(mapping) + lead;
  if (lead > 0) {
    ::munmap(mapping, lead);
  }
  ::munmap(block + size, kHugePageBytes - lead);
#ifdef MADV_HUGEPAGE
  ::madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

}  // namespace

void* allocate_aligned(size_t bytes) noexcept {
  if (bytes < kHugePageBytes) {
    const size_t size = round_up_to(std::max<size_t>(bytes, 1), kCacheLineBytes);
    return std::aligned_alloc(kCacheLineBytes, size);
  }
  return bytes <= PTRDIFF_MAX ? map_huge_pages(bytes) : nullptr;
}

void release_aligned(void* memory, size_t bytes) noexcept {
  if (bytes < kHugePageBytes) {
    std::free(memory);
  } else if (memory != nullptr) {
    ::munmap(memory, bytes);
  }
}

}  // namespace tenon
