// Arithmetic on sizes and amounts of work.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace tenon::cpu {

inline constexpr int64_t kFloatBytes = sizeof(float);

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// For amounts of work, which can pass 64 bits even though no tensor's size does. A few of the
/// results can still be added.
constexpr int64_t capped_product(std::initializer_list<int64_t> factors) {
  double product = 1;
  for (const int64_t factor : factors) {
    product *= static_cast<double>(factor);
  }
  return static_cast<int64_t>(std::min(product, 0x1p60));
}

}  // namespace tenon::cpu
