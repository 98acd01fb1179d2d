// The innermost layer of a product of few rows: all of them, times one whole panel of b.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

inline constexpr int64_t kMaxStreamingRows = 6;

/// `a` points to each row. `sums` gets a panel's width for each. The next panel is prefetched.
using StreamPanel = void (*)(const float* const* a, const float* panel, int64_t depth, float* sums);

StreamPanel streaming_kernel(Isa isa, int64_t rows);

}  // namespace tenon::cpu
