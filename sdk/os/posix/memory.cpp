#include "os/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "os/cgroups.hpp"
#include "os/posix/calls.hpp"

namespace tenon::os {
namespace {

size_t round_up(size_t number, size_t step) {
  return (number + step - 1) / step * step;
}

}  // namespace

std::span<const std::byte> map_file(const File& file, size_t size) {
  const void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_of(file), 0);
  if (start == MAP_FAILED) {
    throw_last_error();
  }
  return {static_cast<const std::byte*>(start), size};
}

void unmap_file(std::span<const std::byte> mapping) noexcept {
  ::munmap(const_cast<std::byte*>(mapping.data()), mapping.size());
}

void drop_pages(std::span<const std::byte> part) noexcept {
  ::madvise(const_cast<std::byte*>(part.data()), part.size(), MADV_DONTNEED);
}

void* allocate_small(size_t bytes, size_t alignment) noexcept {
  return std::aligned_alloc(alignment, bytes);
}

void release_small(void* memory) noexcept {
  std::free(memory);
}

void* allocate_large(size_t bytes) noexcept {
  const size_t size = round_up(bytes, static_cast<size_t>(::sysconf(_SC_PAGESIZE)));
  void* mapping = ::mmap(nullptr, size + kHugePageBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t lead = round_up(address, kHugePageBytes) - address;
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

void release_large(void* memory, size_t bytes) noexcept {
  ::munmap(memory, bytes);
}

uint64_t usable_memory_bytes() {
  const long pages = ::sysconf(_SC_PHYS_PAGES);
  uint64_t bytes = pages > 0 ? static_cast<uint64_t>(pages) * ::sysconf(_SC_PAGESIZE) : UINT64_MAX;
  if (rlimit cap{}; ::getrlimit(RLIMIT_AS, &cap) == 0 && cap.rlim_cur != RLIM_INFINITY) {
    bytes = std::min<uint64_t>(bytes, cap.rlim_cur);
  }
  bytes = std::min(bytes, cgroup_memory_cap().value_or(bytes));
  return bytes < UINT64_MAX ? bytes : 0;
}

void trim_heap() noexcept {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

double peak_resident_bytes() {
  // On Linux, getrusage() also counts the program that started this one.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) {
      return 1024 * kibibytes;
    }
  }
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return static_cast<double>(usage.ru_maxrss);
#else
  return 1024 * static_cast<double>(usage.ru_maxrss);
#endif
}

}  // namespace tenon::os
