// Host memory for weights and arenas.
#pragma once

#include <cstddef>

namespace tenon {

/// At least 64-byte aligned, and in huge pages if it is large. Null when there is none.
void* allocate_aligned(size_t bytes) noexcept;
/// `bytes` is what was asked for.
void release_aligned(void* memory, size_t bytes) noexcept;
/// Hands the heap's free pages to the system.
void return_free_memory() noexcept;

}  // namespace tenon
