// Element types and their sizes, for applications and plugins alike.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "tenon/types.h"

namespace tenon {

enum class DType : tenon_dtype {
  kUndefined = TENON_UNDEFINED,
  kFloat32 = TENON_FLOAT32,
  kUint8 = TENON_UINT8,
  kInt8 = TENON_INT8,
  kUint16 = TENON_UINT16,
  kInt16 = TENON_INT16,
  kInt32 = TENON_INT32,
  kInt64 = TENON_INT64,
  kBool = TENON_BOOL,
  kFloat16 = TENON_FLOAT16,
  kFloat64 = TENON_FLOAT64,
  kUint32 = TENON_UINT32,
  kUint64 = TENON_UINT64,
  kBfloat16 = TENON_BFLOAT16,
  kFloat8E4m3fn = TENON_FLOAT8_E4M3FN,
  kFloat8E4m3fnuz = TENON_FLOAT8_E4M3FNUZ,
  kFloat8E5m2 = TENON_FLOAT8_E5M2,
  kFloat8E5m2fnuz = TENON_FLOAT8_E5M2FNUZ,
  kUint4 = TENON_UINT4,
  kInt4 = TENON_INT4,
  kFloat4E2m1 = TENON_FLOAT4_E2M1,
  kFloat8E8m0 = TENON_FLOAT8_E8M0,
  kUint2 = TENON_UINT2,
  kInt2 = TENON_INT2,
};

enum class Category { kNone, kFloat, kSigned, kUnsigned, kBool };

struct DTypeInfo {
  std::string_view name = "undefined";
  int bits = 0;
  Category category = Category::kNone;
};

/// Indexed by a type's number; the gaps are ONNX's strings and complex numbers.
inline constexpr std::array<DTypeInfo, 27> kDTypeInfo{{
    {},
    {"float32", 32, Category::kFloat},
    {"uint8", 8, Category::kUnsigned},
    {"int8", 8, Category::kSigned},
    {"uint16", 16, Category::kUnsigned},
    {"int16", 16, Category::kSigned},
    {"int32", 32, Category::kSigned},
    {"int64", 64, Category::kSigned},
    {},
    {"bool", 8, Category::kBool},
    {"float16", 16, Category::kFloat},
    {"float64", 64, Category::kFloat},
    {"uint32", 32, Category::kUnsigned},
    {"uint64", 64, Category::kUnsigned},
    {},
    {},
    {"bfloat16", 16, Category::kFloat},
    {"float8_e4m3fn", 8, Category::kFloat},
    {"float8_e4m3fnuz", 8, Category::kFloat},
    {"float8_e5m2", 8, Category::kFloat},
    {"float8_e5m2fnuz", 8, Category::kFloat},
    {"uint4", 4, Category::kUnsigned},
    {"int4", 4, Category::kSigned},
    {"float4_e2m1", 4, Category::kFloat},
    {"float8_e8m0", 8, Category::kFloat},
    {"uint2", 2, Category::kUnsigned},
    {"int2", 2, Category::kSigned},
}};

constexpr const DTypeInfo& info_of(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kDTypeInfo[index < kDTypeInfo.size() ? index : 0];
}

constexpr std::string_view name_of(DType dtype) {
  return info_of(dtype).name;
}

/// 0 for a number that names no type.
constexpr int bits_of(DType dtype) {
  return info_of(dtype).bits;
}

constexpr bool is_float(DType dtype) {
  return info_of(dtype).category == Category::kFloat;
}

constexpr bool is_integer(DType dtype) {
  const Category category = info_of(dtype).category;
  return category == Category::kSigned || category == Category::kUnsigned;
}

constexpr int64_t element_count(std::span<const int64_t> dims) {
  int64_t count = 1;
  for (const int64_t size : dims) {
    count *= size;
  }
  return count;
}

constexpr size_t byte_count(DType dtype, int64_t elements) {
  return (static_cast<size_t>(elements) * static_cast<size_t>(bits_of(dtype)) + 7) / 8;
}

/// The element type of a C++ type.
template <class T>
constexpr DType dtype_of() {
  using Plain = std::remove_cv_t<T>;
  static_assert(std::is_arithmetic_v<Plain>);
  if constexpr (std::is_same_v<Plain, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_floating_point_v<Plain>) {
    return sizeof(Plain) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else {
    const Category category = std::is_signed_v<Plain> ? Category::kSigned : Category::kUnsigned;
    size_t index = 0;
    while (kDTypeInfo[index].category != category || kDTypeInfo[index].bits != 8 * sizeof(Plain)) {
      ++index;
    }
    return static_cast<DType>(index);
  }
}

}  // namespace tenon
