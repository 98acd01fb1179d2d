// Reads and writes elements of any type, including those that C++ has no type for.
//
//   const double third = read_element<double>(DType::kFloat16, data, 2);
//   write_element(DType::kInt4, data, 5, int64_t{-3});
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "tenon/dtype.hpp"

namespace tenon {

/// A signed floating-point format of up to 16 bits.
struct SmallFloat {
  enum class Specials {
    kIeee,               // the top exponent holds infinity and the NaNs
    kNanOnTop,           // no infinity; the top code of each sign is NaN
    kNanAsNegativeZero,  // no infinity, and one zero
    kNone,
  };

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  constexpr uint32_t sign_bit() const { return 1U << (exponent_bits + mantissa_bits); }
  constexpr uint32_t largest_code() const {
    if (specials == Specials::kIeee) {
      return sign_bit() - (1U << mantissa_bits) - 1;
    }
    return sign_bit() - (specials == Specials::kNanOnTop ? 2 : 1);
  }

  double decode(uint32_t code) const {
    const uint32_t magnitude = code & (sign_bit() - 1);
    const double sign = (code & sign_bit()) != 0 ? -1.0 : 1.0;
    if (specials == Specials::kIeee && magnitude == largest_code() + 1) {
      return sign * std::numeric_limits<double>::infinity();
    }
    if (magnitude > largest_code() ||
        (specials == Specials::kNanAsNegativeZero && code == sign_bit())) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    // Subnormal numbers have the first normal exponent, without its leading one.
    const int exponent = std::max(static_cast<int>(magnitude >> mantissa_bits), 1);
    const uint32_t significand = magnitude - (static_cast<uint32_t>(exponent - 1) << mantissa_bits);
    return sign * significand * power_of_two(exponent - bias - mantissa_bits);
  }

  /// Rounds to nearest, ties to even. What is too large becomes the largest finite value if
  /// `saturate` is set, and otherwise infinity, or NaN where the format has none.
  uint32_t encode(double value, bool saturate = false) const {
    const uint32_t sign = std::signbit(value) ? sign_bit() : 0;
    if (std::isnan(value)) {
      return nan_code(sign);
    }
    const double magnitude = std::min(std::abs(value), power_of_two(1 << exponent_bits));
    const int exponent = std::max(exponent_of(magnitude), 1 - bias);
    const double significand = std::nearbyint(magnitude * power_of_two(mantissa_bits - exponent));
    // A significand that was rounded up carries into the exponent.
    const uint32_t code = (static_cast<uint32_t>(exponent + bias - 1) << mantissa_bits) +
                          static_cast<uint32_t>(significand);
    if (code <= largest_code()) {
      return code == 0 && specials == Specials::kNanAsNegativeZero ? 0 : sign | code;
    }
    if (saturate || specials == Specials::kNone) {
      return sign | largest_code();
    }
    return specials == Specials::kIeee ? sign | (largest_code() + 1) : nan_code(sign);
  }

 private:
  static double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }
  static int exponent_of(double magnitude) {
    return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
  }

  constexpr uint32_t nan_code(uint32_t sign) const {
    switch (specials) {
      case Specials::kIeee:
        return sign | (largest_code() + 1) | (1U << (mantissa_bits - 1));
      case Specials::kNanOnTop:
        return sign | (largest_code() + 1);
      default:
        return sign_bit();
    }
  }
};

/// For the floating-point types other than float32, float64 and float8_e8m0.
constexpr SmallFloat small_float(DType dtype) {
  using Specials = SmallFloat::Specials;
  switch (dtype) {
    case DType::kBfloat16:
      return {8, 7, 127, Specials::kIeee};
    case DType::kFloat8E4m3fn:
      return {4, 3, 7, Specials::kNanOnTop};
    case DType::kFloat8E4m3fnuz:
      return {4, 3, 8, Specials::kNanAsNegativeZero};
    case DType::kFloat8E5m2:
      return {5, 2, 15, Specials::kIeee};
    case DType::kFloat8E5m2fnuz:
      return {5, 2, 16, Specials::kNanAsNegativeZero};
    case DType::kFloat4E2m1:
      return {2, 1, 1, Specials::kNone};
    default:
      return {5, 10, 15, Specials::kIeee};
  }
}

// float8_e8m0 is an exponent alone: it has no sign, no zero and no infinity.
inline constexpr int kE8m0Bias = 127;
inline constexpr int kE8m0Nan = 255;

enum class Rounding { kNearest, kUp, kDown };

inline double decode_e8m0(uint32_t code) {
  return code == kE8m0Nan ? std::numeric_limits<double>::quiet_NaN()
                          : std::ldexp(1.0, static_cast<int>(code) - kE8m0Bias);
}

/// Ignores the sign, and rounds ties up. Out of range is the nearer end if `saturate`, or else NaN.
inline uint32_t encode_e8m0(double value, Rounding rounding, bool saturate) {
  const double magnitude = std::abs(value);
  const double in_range = std::clamp(magnitude, decode_e8m0(0), decode_e8m0(kE8m0Nan - 1));
  if (std::isnan(value) || (in_range != magnitude && !saturate)) {
    return kE8m0Nan;
  }
  const int exponent = std::ilogb(in_range);
  const double significand = std::ldexp(in_range, -exponent);
  const bool up = (rounding == Rounding::kUp && significand > 1) ||
                  (rounding == Rounding::kNearest && significand >= 1.5);
  return static_cast<uint32_t>(exponent + kE8m0Bias + (up ? 1 : 0));
}

/// A static_cast that is always defined. A real number becomes an integer by truncation to 64 bits
/// (NaN gives 0, and what is out of that range its nearer end); integers wrap.
template <class To, class From>
constexpr To numeric_cast(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr From kLimit = 0x1p63;
    if (value >= -kLimit && value < kLimit) {
      return static_cast<To>(static_cast<int64_t>(value));
    }
    if (std::is_same_v<To, uint64_t> && value >= kLimit && value < 2 * kLimit) {
      return static_cast<To>(value);
    }
    if (value > 0) {
      return std::numeric_limits<To>::max();
    }
    return value < 0 ? std::numeric_limits<To>::min() : To{0};
  } else {
    return static_cast<To>(value);
  }
}

static_assert(std::endian::native == std::endian::little);

/// The bits of an element. Types narrower than a byte are packed, low bits first.
inline uint64_t read_bits(DType dtype, const void* data, int64_t index) {
  const int bits = bits_of(dtype);
  const auto* first = static_cast<const uint8_t*>(data) + index * bits / 8;
  if (bits <= 8) {
    return (*first >> (index * bits % 8)) & ((1U << bits) - 1);
  }
  uint64_t code = 0;
  std::memcpy(&code, first, bits / 8);
  return code;
}

/// Stores as many of the low bits of `code` as the type has.
inline void write_bits(DType dtype, void* data, int64_t index, uint64_t code) {
  const int bits = bits_of(dtype);
  auto* first = static_cast<uint8_t*>(data) + index * bits / 8;
  if (bits >= 8) {
    std::memcpy(first, &code, bits / 8);
    return;
  }
  const int64_t shift = index * bits % 8;
  const uint64_t mask = ((1U << bits) - 1) << shift;
  *first = static_cast<uint8_t>((*first & ~mask) | ((code << shift) & mask));
}

/// The value that a type's bits stand for, converted to T.
template <class T>
T decode_bits(DType dtype, uint64_t code) {
  switch (info_of(dtype).category) {
    case Category::kFloat:
      break;
    case Category::kSigned: {
      const int spare = 64 - bits_of(dtype);
      return numeric_cast<T>(static_cast<int64_t>(code << spare) >> spare);
    }
    case Category::kBool:
      return numeric_cast<T>(code != 0);
    default:
      return numeric_cast<T>(code);
  }
  switch (dtype) {
    case DType::kFloat64:
      return numeric_cast<T>(std::bit_cast<double>(code));
    case DType::kFloat32:
      return numeric_cast<T>(std::bit_cast<float>(static_cast<uint32_t>(code)));
    case DType::kFloat8E8m0:
      return numeric_cast<T>(decode_e8m0(static_cast<uint32_t>(code)));
    default:
      return numeric_cast<T>(small_float(dtype).decode(static_cast<uint32_t>(code)));
  }
}

/// The bits of a value in a type. `saturate` concerns only floats of 16 bits or fewer.
template <class T>
uint64_t encode_bits(DType dtype, T value, bool saturate = false) {
  switch (dtype) {
    case DType::kBool:
      return numeric_cast<bool>(value) ? 1 : 0;
    case DType::kFloat64:
      return std::bit_cast<uint64_t>(numeric_cast<double>(value));
    case DType::kFloat32:
      return std::bit_cast<uint32_t>(numeric_cast<float>(value));
    case DType::kFloat8E8m0:
      return encode_e8m0(numeric_cast<double>(value), Rounding::kNearest, saturate);
    case DType::kInt64:
      return static_cast<uint64_t>(numeric_cast<int64_t>(value));
    default:
      return is_float(dtype) ? small_float(dtype).encode(numeric_cast<double>(value), saturate)
                             : numeric_cast<uint64_t>(value);
  }
}

template <class T>
T read_element(DType dtype, const void* data, int64_t index) {
  return decode_bits<T>(dtype, read_bits(dtype, data, index));
}

template <class T>
void write_element(DType dtype, void* data, int64_t index, T value, bool saturate = false) {
  write_bits(dtype, data, index, encode_bits(dtype, value, saturate));
}

}  // namespace tenon
