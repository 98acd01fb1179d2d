// Elementwise operations on runs of contiguous elements.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/simd/isa.hpp"
#include "tenon/dtype.hpp"

namespace tenon::cpu {

enum class ElementOp {
  // Of one input.
  kAbs,
  kAtan,
  kCeil,
  kCelu,
  kCos,
  kCube,
  kErf,
  kExp,
  kFloor,
  kIsInf,  // equal to alpha or to beta
  kIsNaN,
  kLog,
  kMish,
  kNeg,
  kNot,
  kPowHalf,
  kReciprocal,
  kRound,
  kSelu,   // beta is ONNX's gamma
  kShare,  // divided by alpha
  kSign,
  kSin,
  kSoftplus,
  kSoftsign,
  kSqrt,
  kSquare,
  kThresholdedRelu,
  // Of two.
  kAdd,
  kDiv,
  kEqual,
  kLess,
  kLessOrEqual,
  kMax,
  kMin,
  kModulo,  // has the sign of the divisor
  kMul,
  kPow,
  kPRelu,
  kRemainder,  // has the sign of the dividend
  kSub,
  kUnequal,
  // Of three.
  kMulAdd,
  kWhere,
};

/// The output may be the memory of an input of the same element width.
struct ElementRun {
  static constexpr int kMaxInputs = 3;

  std::array<const void*, kMaxInputs> inputs;
  void* output;
  int64_t count;
  float alpha;
  float beta;
};

using ElementKernel = void (*)(const ElementRun& run);

// These return null when there is no kernel. `dtype` is that of the last input.
ElementKernel float_math_kernel(Isa isa, ElementOp op);
ElementKernel discrete_kernel(Isa isa, ElementOp op, DType dtype);
ElementKernel cast_kernel(Isa isa, DType from, DType to);

inline ElementKernel element_kernel(Isa isa, ElementOp op, DType dtype) {
  const ElementKernel math = dtype == DType::kFloat32 ? float_math_kernel(isa, op) : nullptr;
  return math != nullptr ? math : discrete_kernel(isa, op, dtype);
}

/// Lays out `rows` by `columns` elements densely. Strides count elements, and may be zero.
using Spread = void (*)(const void* from, int64_t row_stride, int64_t column_stride, int64_t rows,
                        int64_t columns, void* to);

Spread spread_kernel(Isa isa, int64_t element_bytes);

}  // namespace tenon::cpu
