// Host memory for weights and arenas.
#pragma once

#include <cstddef>

namespace tenon {

/// At least 64-byte aligned, and in huge pages if it is large. Null when there is none.
void* allocate_aligned(size_t bytes) noexcept;
/// `bytes` is what was asked for.
void release_aligned(void* memory, size_t bytes) noexcept;

}  // namespace tenon
