#include "cpu/kernels/activation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/activation_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

HWY_NOINLINE void activate_from(const Activation& activation, const float* from, float* to,
                                const int64_t* offsets, int64_t rows, int64_t columns) {
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);
  const Vector gain = splat(activation.gain);
  const Vector offset = splat(activation.offset);
  const auto apply = [&](const auto& function) HWY_ATTR {
    for (int64_t row = 0; row < rows; ++row) {
      map(from + offsets[row], to + offsets[row], columns,
          [&](Vector x) TENON_INLINE_LAMBDA { return hn::MulAdd(function(x), gain, offset); });
    }
  };
  using enum Activation::Kind;
  switch (activation.kind) {
    case kNone:
      return apply([](Vector x) HWY_ATTR { return x; });
    case kClamp:
      return apply([=](Vector x) HWY_ATTR { return clamp(x, alpha, beta); });
    case kLeakyRelu:
      return apply([=](Vector x)
                       HWY_ATTR { return hn::IfThenElse(hn::Lt(x, splat(0)), x * alpha, x); });
    case kSigmoid:
      return apply([](Vector x) HWY_ATTR { return sigmoid(x); });
    case kTanh:
      return apply([](Vector x) HWY_ATTR { return tanh(x); });
    case kGelu:
      return apply([](Vector x) HWY_ATTR { return gelu(x); });
    case kGeluTanh:
      return apply([](Vector x) HWY_ATTR { return gelu_tanh(x); });
    case kSwish:
      return apply([=](Vector x) HWY_ATTR { return swish(x, alpha); });
    case kHardSigmoid:
      return apply([=](Vector x) HWY_ATTR { return hard_sigmoid(x, alpha, beta); });
    case kHardSwish:
      return apply([](Vector x)
                       HWY_ATTR { return x * hard_sigmoid(x, splat(1.0F / 6), splat(0.5F)); });
  }
}

void activate(const Activation& activation, const float* from, float* to, int64_t count) {
  const int64_t offset = 0;
  activate_from(activation, from, to, &offset, 1, count);
}

void activate_rows(const Activation& activation, float* data, const int64_t* offsets, int64_t rows,
                   int64_t columns) {
  activate_from(activation, data, data, offsets, rows, columns);
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

Activate activate_kernel(Isa isa) {
  return TENON_FOR_ISA(isa, activate);
}

ActivateRows activate_rows_kernel(Isa isa) {
  return TENON_FOR_ISA(isa, activate_rows);
}

}  // namespace tenon::cpu
#endif
