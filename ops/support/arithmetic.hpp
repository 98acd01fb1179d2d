// Arithmetic on the wide types that is defined for every operand: integers wrap, and NaN spreads.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace tenon::arithmetic {

template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

inline constexpr auto kAdd = []<class T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
};

inline constexpr auto kSubtract = []<class T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
};

inline constexpr auto kMultiply = []<class T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
};

inline constexpr auto kNegate = []<class T>(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
};

/// An integer quotient is truncated, and is 0 for a divisor of 0.
inline constexpr auto kDivide = []<class T>(T a, T b) -> T {
  if (std::is_integral_v<T> && b == 0) {
    return 0;
  }
  if (std::is_same_v<T, int64_t> && b == static_cast<T>(-1)) {
    return kNegate(a);
  }
  return a / b;
};

inline constexpr auto kMax = []<class T>(T a, T b) { return std::isnan(a) || a > b ? a : b; };
inline constexpr auto kMin = []<class T>(T a, T b) { return std::isnan(a) || a < b ? a : b; };

/// A total order for sorting, in which NaN comes last.
inline constexpr auto kPrecedes = []<class T>(T a, T b) {
  return std::isnan(b) ? !std::isnan(a) : a < b;
};

}  // namespace tenon::arithmetic
