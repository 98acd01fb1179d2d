// The elementwise operations from float32 to float32.
#include <cmath>
#include <limits>

#include "cpu/kernels/elementwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/float_math_simd.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled for each target come after it.
#include <hwy/contrib/math/math-inl.h>

#include "cpu/simd/lanes-inl.hpp"
#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using enum ElementOp;

HWY_INLINE Vector if_negative(Vector x, Vector yes, Vector no) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), yes, no);
}

HWY_NOINLINE Vector by_lane(Vector x, double (*function)(double)) {
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) {
    lane = static_cast<float>(function(lane));
  }
  return load(lanes);
}

/// Highway's functions are accurate for ordinary arguments only; the C library takes the rest.
HWY_INLINE bool all_within(Vector x, float low, float high) {
  return hn::AllTrue(kFloats, hn::And(hn::Ge(x, splat(low)), hn::Le(x, splat(high))));
}

HWY_INLINE Vector logarithm(Vector x) {
  const Vector ordinary = hn::IfThenElse(hn::IsFinite(x), hn::Log(kFloats, x), x);
  const Vector result = hn::IfThenElse(hn::Eq(x, splat(0)), hn::Neg(hn::Inf(kFloats)), ordinary);
  return if_negative(x, hn::NaN(kFloats), result);
}

HWY_INLINE Vector softplus(Vector x) {
  return at_least(x, splat(0)) + hn::Log1p(kFloats, exp(hn::Neg(hn::Abs(x))));
}

HWY_INLINE Vector exp_minus_one(Vector x) {
  const auto near_zero = hn::Lt(hn::Abs(x), splat(1));
  const Vector near = hn::Expm1(kFloats, hn::IfThenElseZero(near_zero, x));
  return hn::IfThenElse(near_zero, near, exp(x) - splat(1));
}

template <ElementOp kOp>
HWY_INLINE Vector of_one(Vector x, Vector alpha, Vector beta) {
  constexpr float kLargestAngle = 30000;
  constexpr float kLargest = std::numeric_limits<float>::max();
  switch (kOp) {
    case kAbs:
      return hn::Abs(x);
    case kAtan:
      return all_within(x, -kLargest, kLargest) ? hn::Atan(kFloats, x) : by_lane(x, ::atan);
    case kCeil:
      return hn::Ceil(x);
    case kCelu:
      return if_negative(x, alpha * exp_minus_one(x / alpha), x);
    case kCos:
      return all_within(x, -kLargestAngle, kLargestAngle) ? hn::Cos(kFloats, x) : by_lane(x, ::cos);
    case kCube:
      return x * x * x;
    case kErf:
      return erf(x);
    case kExp:
      return exp(x);
    case kFloor:
      return hn::Floor(x);
    case kLog:
      return logarithm(x);
    case kMish:
      return x * tanh(softplus(x));
    case kNeg:
      return hn::Neg(x);
    case kPowHalf:  // unlike the root, it is positive at -0 and at minus infinity
      return hn::Abs(hn::IfThenElse(hn::IsInf(x), x, hn::Sqrt(x)));
    case kReciprocal:
      return splat(1) / x;
    case kRound:
      return hn::Round(x);
    case kSelu:
      return beta * if_negative(x, alpha * exp_minus_one(x), x);
    case kShare:
      return x / alpha;
    case kSign:
      return if_negative(x, splat(-1), hn::IfThenElse(hn::Gt(x, splat(0)), splat(1), x));
    case kSin:
      return all_within(x, -kLargestAngle, kLargestAngle) ? hn::Sin(kFloats, x) : by_lane(x, ::sin);
    case kSoftplus:
      return softplus(x);
    case kSoftsign:
      return x / (splat(1) + hn::Abs(x));
    case kSqrt:
      return hn::Sqrt(x);
    case kSquare:
      return x * x;
    default:
      return hn::IfThenElseZero(hn::Gt(x, alpha), x);
  }
}

template <ElementOp kOp>
HWY_INLINE Vector of_several(Vector a, Vector b, Vector c) {
  switch (kOp) {
    case kAdd:
      return a + b;
    case kDiv:
      return a / b;
    case kMax:
      return maximum(a, b);
    case kMin:
      return minimum(a, b);
    case kMul:
      return a * b;
    case kPRelu:
      return if_negative(a, a * b, a);
    case kSub:
      return a - b;
    default:
      return hn::MulAdd(a, b, c);
  }
}

template <ElementOp kOp>
void unary(const ElementRun& run) {
  const Vector alpha = splat(run.alpha);
  const Vector beta = splat(run.beta);
  map(static_cast<const float*>(run.inputs[0]), static_cast<float*>(run.output), run.count,
      [=](Vector x) HWY_ATTR { return of_one<kOp>(x, alpha, beta); });
}

template <ElementOp kOp>
void combined(const ElementRun& run) {
  const auto* a = static_cast<const float*>(run.inputs[0]);
  const auto* b = static_cast<const float*>(run.inputs[1]);
  const auto* c = kOp == kMulAdd ? static_cast<const float*>(run.inputs[2]) : b;
  auto* to = static_cast<float*>(run.output);
  for_each_vector(run.count, [=](int64_t at, auto lanes) HWY_ATTR {
    const Vector result =
        of_several<kOp>(lanes.load(a + at), lanes.load(b + at), lanes.load(c + at));
    lanes.store(result, to + at);
  });
}

void general_power(const ElementRun& run) {
  const auto* base = static_cast<const float*>(run.inputs[0]);
  const auto* exponent = static_cast<const float*>(run.inputs[1]);
  for (int64_t index = 0; index < run.count; ++index) {
    static_cast<float*>(run.output)[index] = std::pow(base[index], exponent[index]);
  }
}

template <ElementOp... kOps>
ElementKernel find_unary(ElementOp op) {
  ElementKernel found = nullptr;
  ((found = op == kOps ? unary<kOps> : found), ...);
  return found;
}

template <ElementOp... kOps>
ElementKernel find_combined(ElementOp op) {
  ElementKernel found = nullptr;
  ((found = op == kOps ? combined<kOps> : found), ...);
  return found;
}

ElementKernel find_float_math(ElementOp op) {
  if (op == kPow) {
    return general_power;
  }
  if (const auto kernel = find_combined<kAdd, kDiv, kMax, kMin, kMul, kPRelu, kSub, kMulAdd>(op)) {
    return kernel;
  }
  return find_unary<kAbs, kAtan, kCeil, kCelu, kCos, kCube, kErf, kExp, kFloor, kLog, kMish, kNeg,
                    kPowHalf, kReciprocal, kRound, kSelu, kShare, kSign, kSin, kSoftplus, kSoftsign,
                    kSqrt, kSquare, kThresholdedRelu>(op);
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

ElementKernel float_math_kernel(Isa isa, ElementOp op) {
  return TENON_FOR_ISA(isa, find_float_math)(op);
}

}  // namespace tenon::cpu
#endif
