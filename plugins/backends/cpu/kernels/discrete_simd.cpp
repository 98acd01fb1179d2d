// The elementwise operations that involve integers or truth values. They are plain loops, which the
// compiler vectorises for each instruction set.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "cpu/kernels/elementwise.hpp"
#include "cpu/kernels/types.hpp"
#include "tenon/numeric.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/discrete_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using enum ElementOp;
using Truth = uint8_t;

template <class T>
HWY_INLINE const T* input(const ElementRun& run, int index) {
  return static_cast<const T*>(run.inputs[index]);
}

template <class T, class Function>
HWY_INLINE void generate(const ElementRun& run, const Function& function) {
  auto* const to = static_cast<T*>(run.output);
  const int64_t count = run.count;
#if HWY_COMPILER_GCC_ACTUAL
#pragma GCC ivdep  // writing over an input is no reason to go one element at a time
#endif
  for (int64_t index = 0; index < count; ++index) {
    to[index] = static_cast<T>(function(index));
  }
}

/// Overflow wraps around, and division by zero gives zero.
template <ElementOp kOp, class T>
HWY_INLINE T integer_result(T a, T b) {
  const auto left = static_cast<std::make_unsigned_t<T>>(a);
  const auto right = static_cast<std::make_unsigned_t<T>>(b);
  const bool may_trap = b == 0 || b == -1;
  switch (kOp) {
    case kAbs:
      return a < 0 ? 0 - left : left;
    case kNeg:
      return 0 - left;
    case kAdd:
      return left + right;
    case kSub:
      return left - right;
    case kMul:
      return left * right;
    case kDiv:
      return may_trap ? static_cast<T>(left * right) : a / b;
    case kRemainder:
      return may_trap ? 0 : a % b;
    case kModulo: {
      const T remainder = may_trap ? 0 : a % b;
      return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
    }
    case kMin:
      return a < b ? a : b;
    default:
      return a > b ? a : b;
  }
}

template <ElementOp kOp, class T>
void arithmetic(const ElementRun& run) {
  const T* a = input<T>(run, 0);
  const T* b = input<T>(run, kOp == kAbs || kOp == kNeg ? 0 : 1);
  generate<T>(run, [=](int64_t at) HWY_ATTR { return integer_result<kOp>(a[at], b[at]); });
}

template <ElementOp kOp, class T>
void compare(const ElementRun& run) {
  const T* a = input<T>(run, 0);
  const T* b = input<T>(run, 1);
  generate<Truth>(run, [=](int64_t at) HWY_ATTR {
    if constexpr (kOp == kEqual) {
      return a[at] == b[at];
    } else {
      return kOp == kLess ? a[at] < b[at] : a[at] <= b[at];
    }
  });
}

template <ElementOp kOp>
void logic(const ElementRun& run) {
  const Truth* a = input<Truth>(run, 0);
  const Truth* b = input<Truth>(run, kOp == kNot ? 0 : 1);
  generate<Truth>(run, [=](int64_t at) HWY_ATTR {
    const int trues = int{a[at] != 0} + int{b[at] != 0};
    switch (kOp) {
      case kNot:
        return trues == 0;
      case kMin:
        return trues == 2;
      case kMax:
        return trues != 0;
      case kEqual:
        return trues != 1;
      default:
        return trues == 1;
    }
  });
}

void is_nan(const ElementRun& run) {
  const float* x = input<float>(run, 0);
  generate<Truth>(run, [=](int64_t at) HWY_ATTR { return std::isnan(x[at]); });
}

void is_infinite(const ElementRun& run) {
  const float* x = input<float>(run, 0);
  generate<Truth>(run, [x, alpha = run.alpha, beta = run.beta](int64_t at)
                           HWY_ATTR { return x[at] == alpha || x[at] == beta; });
}

template <class T>
void choose(const ElementRun& run) {
  const Truth* condition = input<Truth>(run, 0);
  const T* yes = input<T>(run, 1);
  const T* no = input<T>(run, 2);
  generate<T>(run, [=](int64_t at) HWY_ATTR {
    const auto mask = static_cast<T>(T{0} - (condition[at] != 0));
    return (yes[at] & mask) | (no[at] & ~mask);
  });
}

template <class T>
ElementKernel find_comparison(ElementOp op) {
  switch (op) {
    case kEqual:
      return compare<kEqual, T>;
    case kLess:
      return compare<kLess, T>;
    case kLessOrEqual:
      return compare<kLessOrEqual, T>;
    default:
      return nullptr;
  }
}

template <class T, ElementOp... kOps>
ElementKernel find_arithmetic(ElementOp op) {
  ElementKernel found = find_comparison<T>(op);
  ((found = op == kOps ? arithmetic<kOps, T> : found), ...);
  return found;
}

template <class T>
ElementKernel find_integer(ElementOp op) {
  return find_arithmetic<T, kAbs, kNeg, kAdd, kSub, kMul, kDiv, kRemainder, kModulo, kMin, kMax>(
      op);
}

template <ElementOp... kOps>
ElementKernel find_logic(ElementOp op) {
  ElementKernel found = nullptr;
  ((found = op == kOps ? logic<kOps> : found), ...);
  return found;
}

ElementKernel find_discrete(ElementOp op, DType dtype) {
  if (op == kWhere) {
    return with_bits_of_width(bits_of(dtype) / 8,
                              [](auto bits) -> ElementKernel { return choose<decltype(bits)>; });
  }
  switch (dtype) {
    case DType::kBool:
      return find_logic<kNot, kMin, kMax, kEqual, kUnequal>(op);
    case DType::kInt32:
      return find_integer<int32_t>(op);
    case DType::kInt64:
      return find_integer<int64_t>(op);
    case DType::kFloat32:
      if (op == kIsNaN || op == kIsInf) {
        return op == kIsNaN ? is_nan : is_infinite;
      }
      return find_comparison<float>(op);
    default:
      return nullptr;
  }
}

HWY_INLINE bool all_fit_int32(const float* values, int64_t count) {
  int32_t misfits = 0;
  for (int64_t index = 0; index < count; ++index) {
    misfits |= int32_t{!(std::abs(values[index]) < 0x1p31F)};
  }
  return misfits == 0;
}

template <class From, class To>
void cast(const ElementRun& run) {
  using Stored = std::conditional_t<std::is_same_v<From, bool>, Truth, From>;
  const Stored* from = input<Stored>(run, 0);
  if constexpr (std::is_same_v<To, bool>) {
    generate<Truth>(run, [=](int64_t at) HWY_ATTR { return from[at] != 0; });
  } else if constexpr (std::is_same_v<From, bool>) {
    // Arithmetic, because a comparison would become a branch between two floats.
    generate<To>(run, [=](int64_t at) HWY_ATTR { return (from[at] + UINT8_MAX) >> 8; });
  } else {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      if (all_fit_int32(from, run.count)) {
        return generate<To>(run,
                            [=](int64_t at) HWY_ATTR { return static_cast<int32_t>(from[at]); });
      }
    }
    generate<To>(run, [=](int64_t at) HWY_ATTR { return numeric_cast<To>(from[at]); });
  }
}

template <class Find>
ElementKernel with_cast_type(DType dtype, const Find& find) {
  return with_type<float, bool, int8_t, uint8_t, int32_t, int64_t>(dtype, find);
}

ElementKernel find_cast(DType from, DType to) {
  return with_cast_type(from, [to](auto source) {
    return with_cast_type(
        to, [](auto target) -> ElementKernel { return cast<decltype(source), decltype(target)>; });
  });
}

template <class T>
void spread(const void* from, int64_t row_stride, int64_t column_stride, int64_t rows,
            int64_t columns, void* to) {
  for (int64_t row = 0; row < rows; ++row) {
    const T* HWY_RESTRICT source = static_cast<const T*>(from) + row * row_stride;
    T* HWY_RESTRICT target = static_cast<T*>(to) + row * columns;
    if (column_stride == 1) {
      std::memcpy(target, source, columns * sizeof(T));
    } else if (column_stride == 0) {
      std::fill_n(target, columns, *source);
    } else {
      for (int64_t column = 0; column < columns; ++column) {
        target[column] = source[column * column_stride];
      }
    }
  }
}

Spread find_spread(int64_t element_bytes) {
  return with_bits_of_width(element_bytes,
                            [](auto bits) -> Spread { return spread<decltype(bits)>; });
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

ElementKernel discrete_kernel(Isa isa, ElementOp op, DType dtype) {
  return TENON_FOR_ISA(isa, find_discrete)(op, dtype);
}

ElementKernel cast_kernel(Isa isa, DType from, DType to) {
  return TENON_FOR_ISA(isa, find_cast)(from, to);
}

Spread spread_kernel(Isa isa, int64_t element_bytes) {
  return TENON_FOR_ISA(isa, find_spread)(element_bytes);
}

}  // namespace tenon::cpu
#endif
