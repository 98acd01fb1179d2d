// Bounds that the core and Tenon's own plugins agree on, and that no setting changes.
#pragma once

#include <cstdint>

namespace tenon {

/// Of a tensor, and so of any one of its axes. Leaves room to count bits in 64-bit arithmetic.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

}  // namespace tenon
