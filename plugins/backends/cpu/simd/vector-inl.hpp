// What every *_simd.cpp file starts from. Highway compiles such a file once for each instruction
// set, each time in another HWY_NAMESPACE; kernels/transpose_simd.cpp is a short example.
#ifndef TENON_CPU_VECTOR_ONCE
#define TENON_CPU_VECTOR_ONCE

#include <cstdint>
#include <cstring>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

template <class T>
T* for_isa(Isa isa, T* portable, decltype(portable) avx512, decltype(portable) avx2,
           decltype(portable) neon) {
  T* const versions[] = {avx512, avx2, neon, portable};
  return versions[static_cast<int>(isa)];
}

}  // namespace tenon::cpu

/// For a lambda that works on its caller's registers.
#define TENON_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

/// The address of the version of a function, or of a table of them, for an instruction set.
#define TENON_FOR_ISA(isa, NAME)                                                \
  ::tenon::cpu::for_isa(isa, &HWY_STATIC_DISPATCH(NAME), HWY_CHOOSE_AVX3(NAME), \
                        HWY_CHOOSE_AVX2(NAME), HWY_CHOOSE_NEON(NAME))

#endif

#if defined(TENON_CPU_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_VECTOR_INL
#undef TENON_CPU_VECTOR_INL
#else
#define TENON_CPU_VECTOR_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
/// 16, 8 or 4; as few as 1 in the portable kernels.
inline constexpr int64_t kLanes = HWY_LANES(float);
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 32 : 16;
/// The width of a packed panel of weights. A tile's sums then take three quarters of the registers.
inline constexpr int kPanelVectors = kRegisters / 8;

HWY_INLINE Vector splat(float value) {
  return hn::Set(kFloats, value);
}

HWY_INLINE Vector load(const float* from) {
  return hn::LoadU(kFloats, from);
}

HWY_INLINE void store(Vector value, float* to) {
  hn::StoreU(value, kFloats, to);
}

/// Touches only the first `count` elements, from 0 to kLanes. The other lanes are zero.
HWY_INLINE Vector load_first(const float* from, int64_t count) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#else
  float lanes[kLanes] = {};
  for (int64_t lane = 0; lane < kLanes && lane < count; ++lane) {
    lanes[lane] = from[lane];
  }
  return load(lanes);
#endif
}

HWY_INLINE void store_first(Vector value, float* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#else
  float lanes[kLanes];
  store(value, lanes);
  for (int64_t lane = 0; lane < kLanes && lane < count; ++lane) {
    to[lane] = lanes[lane];
  }
#endif
}

/// Like load_first, for a positive count that may exceed kLanes.
HWY_INLINE Vector load_up_to(const float* from, int64_t count) {
  return HWY_LIKELY(count >= kLanes) ? load(from) : load_first(from, count);
}

HWY_INLINE void store_up_to(Vector value, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) {
    store(value, to);
  } else {
    store_first(value, to, count);
  }
}

/// How far to prefetch along rows that are too far apart for the processor to do it.
inline constexpr int64_t kRowsAhead = 8;

HWY_INLINE void prefetch(const void* address) {
  __builtin_prefetch(address, 0, 3);
}

HWY_INLINE void prefetch_to_level2(const void* address) {
  __builtin_prefetch(address, 0, 2);
}

// These keep a NaN in `x`, which Highway's Min and Max do on some targets only.

HWY_INLINE Vector at_least(Vector x, Vector low) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::Max(low, x);
#else
  return hn::IfThenElse(hn::Lt(x, low), low, x);
#endif
}

HWY_INLINE Vector at_most(Vector x, Vector high) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::Min(high, x);
#else
  return hn::IfThenElse(hn::Gt(x, high), high, x);
#endif
}

HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
  return at_most(at_least(x, low), high);
}

HWY_INLINE float sum_of_lanes(Vector x) {
  return hn::GetLane(hn::SumOfLanes(kFloats, x));
}

HWY_INLINE float max_of_lanes(Vector x) {
#if HWY_TARGET == HWY_EMU128
  // Highway's emulation starts from the lowest finite value.
  if (hn::AllTrue(kFloats, hn::Eq(x, hn::Neg(hn::Inf(kFloats))))) {
    return hn::GetLane(x);
  }
#endif
  return hn::GetLane(hn::MaxOfLanes(kFloats, x));
}

HWY_INLINE float min_of_lanes(Vector x) {
  return -max_of_lanes(hn::Neg(x));
}

/// to[i] = function(from[i]), a vector at a time. The two may be the same memory.
template <class Function>
HWY_INLINE void map(const float* from, float* to, int64_t count, const Function& function) {
  int64_t index = 0;
  // Four at a time, so that their long chains of dependent instructions can be interleaved.
  for (; index + 4 * kLanes <= count; index += 4 * kLanes) {
    Vector results[4];
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      results[part] = function(load(from + index + part * kLanes));
    }
    for (int part = 0; part < 4; ++part) {
      store(results[part], to + index + part * kLanes);
    }
  }
  for (; index + kLanes <= count; index += kLanes) {
    store(function(load(from + index)), to + index);
  }
  if (index < count) {
    store_first(function(load_first(from + index, count - index)), to + index, count - index);
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
