// Transcendental functions of a vector, good to about 1e-6 and right for infinities and NaN. The
// polynomials are minimax fits over the ranges in which they are used.
#if defined(TENON_CPU_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_MATH_INL
#undef TENON_CPU_MATH_INL
#else
#define TENON_CPU_MATH_INL
#endif

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

/// Coefficients are given from the constant term up.
template <class... Rest>
HWY_INLINE Vector polynomial([[maybe_unused]] Vector x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// x * 2^n, for a whole number n from -126 to 129.
HWY_INLINE Vector scale_by_power_of_two(Vector x, Vector n) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_scalef_ps(x.raw, n.raw)};
#else
  const hn::RebindToSigned<Floats> integers;
  const auto whole = hn::NearestInt(n);
  const auto half = hn::ShiftRight<1>(whole);
  const auto bias = hn::Set(integers, 127);
  const Vector first = hn::BitCast(kFloats, hn::ShiftLeft<23>(half + bias));
  const Vector second = hn::BitCast(kFloats, hn::ShiftLeft<23>(whole - half + bias));
  return x * first * second;
#endif
}

/// 2^x, for x from -125 up.
HWY_INLINE Vector exp2_in_range(Vector x) {
#if HWY_TARGET == HWY_AVX3
  // Both this and the scaling round down by themselves, and cope with infinity.
  const Vector whole = x;
  const Vector fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
#else
  x = at_most(x, splat(128));
  const Vector whole = hn::Floor(x);
  const Vector fraction = x - whole;
#endif
  const Vector power = polynomial(fraction, 1.0F, 0.693151295F, 0.240164444F, 0.0557999127F,
                                  0.00901702885F, 0.00186713052F);
  return scale_by_power_of_two(power, whole);
}

/// Results too small to be normal numbers are zero.
HWY_INLINE Vector exp(Vector x) {
  const Vector lowest = splat(-87.33F);
  const Vector bounded = clamp(x, lowest, splat(89.0F));
  const Vector n = hn::Round(bounded * splat(1.44269504F));
  // ln 2 in two parts, the first of which multiplies exactly.
  const Vector coarse = hn::NegMulAdd(n, splat(0.693359375F), bounded);
  const Vector r = hn::NegMulAdd(n, splat(-2.12194440e-4F), coarse);
  const Vector power =
      polynomial(r, 1.0F, 0.999999702F, 0.499991477F, 0.166676372F, 0.0418980978F, 0.00829028152F);
  return hn::IfThenZeroElse(hn::Lt(x, lowest), scale_by_power_of_two(power, n));
}

HWY_INLINE Vector sigmoid(Vector x) {
  return splat(1) / (splat(1) + exp(hn::Neg(x)));
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near =
      size * polynomial(x * x, 1.0F, -0.333331496F, 0.133259878F, -0.0530529432F, 0.0172569789F);
  const Vector growth = exp2_in_range(at_most(size, splat(10)) * splat(2.88539008F));
  const Vector far = splat(1) - splat(2) / (growth + splat(1));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.5F)), near, far), x);
}

/// The chance that a standard normal variable exceeds t, which is not negative.
HWY_INLINE Vector normal_tail(Vector t) {
  const Vector limit = splat(6);
  const Vector logarithm =
      polynomial(at_most(t, limit), -1.0F, -1.15112734F, -0.458997995F, -0.053131476F,
                 0.00792422332F, -0.000731193111F, 3.00164447e-05F);
  return hn::IfThenZeroElse(hn::Gt(t, limit), exp2_in_range(logarithm));
}

HWY_INLINE Vector erf(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near =
      size * polynomial(x * x, 1.12837899F, -0.376107752F, 0.112460762F, -0.0244011953F);
  const Vector far = hn::NegMulAdd(splat(2), normal_tail(size * splat(1.41421356F)), splat(1));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.5F)), near, far), x);
}

HWY_INLINE Vector gelu(Vector x) {
  const Vector tail = normal_tail(hn::Abs(x));
  return x * hn::IfThenElse(hn::Lt(x, splat(0)), tail, splat(1) - tail);
}

/// x * sigmoid(x * slope)
HWY_INLINE Vector swish(Vector x, Vector slope) {
  const Vector exponent = at_least(x * (slope * splat(-1.44269504F)), splat(-125));
  return x / (splat(1) + exp2_in_range(exponent));
}

/// GELU's tanh approximation.
HWY_INLINE Vector gelu_tanh(Vector x) {
  return swish(x, polynomial(x * x, 1.59576912F, 0.0713548163F));
}

HWY_INLINE Vector hard_sigmoid(Vector x, Vector alpha, Vector beta) {
  return clamp(hn::MulAdd(x, alpha, beta), splat(0), splat(1));
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
