#include "os/memory.hpp"

#include <malloc.h>

#include <algorithm>

#include "os/windows/calls.hpp"
// It needs <windows.h> first.
#include <psapi.h>

namespace tenon::os {

std::span<const std::byte> map_file(const File& file, size_t size) {
  const File section =
      owned(::CreateFileMappingW(handle_of(file), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const void* start = ::MapViewOfFile(handle_of(section), FILE_MAP_READ, 0, 0, size);
  check_call(start != nullptr);
  return {static_cast<const std::byte*>(start), size};
}

void unmap_file(std::span<const std::byte> mapping) noexcept {
  ::UnmapViewOfFile(mapping.data());
}

// Unlocking pages that are not locked takes them out of the working set.
void drop_pages(std::span<const std::byte> part) noexcept {
  ::VirtualUnlock(const_cast<std::byte*>(part.data()), part.size());
}

void* allocate_small(size_t bytes, size_t alignment) noexcept {
  return ::_aligned_malloc(bytes, alignment);
}

void release_small(void* memory) noexcept {
  ::_aligned_free(memory);
}

// Huge pages would need a privilege that users do not have.
void* allocate_large(size_t bytes) noexcept {
  return ::VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void release_large(void* memory, size_t /*bytes*/) noexcept {
  ::VirtualFree(memory, 0, MEM_RELEASE);
}

uint64_t usable_memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  uint64_t bytes = ::GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : 0;
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  if (::QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job,
                                  nullptr)) {
    const DWORD caps = job.BasicLimitInformation.LimitFlags;
    if ((caps & JOB_OBJECT_LIMIT_PROCESS_MEMORY) != 0) {
      bytes = std::min<uint64_t>(bytes, job.ProcessMemoryLimit);
    }
    if ((caps & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0) {
      bytes = std::min<uint64_t>(bytes, job.JobMemoryLimit);
    }
  }
  return bytes;
}

void trim_heap() noexcept {
  ::HeapCompact(::GetProcessHeap(), 0);
}

double peak_resident_bytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  ::GetProcessMemoryInfo(::GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<double>(counters.PeakWorkingSetSize);
}

}  // namespace tenon::os
