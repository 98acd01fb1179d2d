// Mapped files and aligned memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tenon::os {

class File;

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

/// For reading; the file may then be closed. `size` is not 0. Throws std::system_error.
std::span<const std::byte> map_file(const File& file, size_t size);
void unmap_file(std::span<const std::byte> mapping) noexcept;
/// Gives back the memory behind a part of a mapped file. The part starts at a page.
void drop_pages(std::span<const std::byte> part) noexcept;

// Both allocators give null when there is no memory.
/// From the heap. `bytes` is a multiple of `alignment`.
void* allocate_small(size_t bytes, size_t alignment) noexcept;
void release_small(void* memory) noexcept;
/// Straight from the system, and in huge pages where those are free for the asking.
void* allocate_large(size_t bytes) noexcept;
void release_large(void* memory, size_t bytes) noexcept;
/// Gives the heap's free pages back to the system, where the allocator would keep them.
void trim_heap() noexcept;

/// The least of the machine's memory and of any cap on this process; 0 if none is known.
uint64_t usable_memory_bytes();
/// The most memory that this process has had resident.
double peak_resident_bytes();

}  // namespace tenon::os
