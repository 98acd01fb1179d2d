// Loops over vectors whose last one may be partial, and extremes that keep NaN.
#if defined(TENON_CPU_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_LANES_INL
#undef TENON_CPU_LANES_INL
#else
#define TENON_CPU_LANES_INL
#endif

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

struct AllLanes {
  HWY_INLINE Vector load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void store(Vector value, float* to) const { hn::StoreU(value, kFloats, to); }
  HWY_INLINE Vector select(Vector inside, Vector /*outside*/) const { return inside; }
};

struct FirstLanes {
  int64_t count;

  HWY_INLINE Vector load(const float* from) const { return load_first(from, count); }
  HWY_INLINE void store(Vector value, float* to) const { store_first(value, to, count); }
  HWY_INLINE Vector select(Vector inside, Vector outside) const {
    return hn::IfThenElse(hn::FirstN(kFloats, count), inside, outside);
  }
};

/// Calls `visit(index, lanes)` for each vector of `count` elements, with one of the types above.
template <class Visit>
HWY_INLINE void for_each_vector(int64_t count, const Visit& visit) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    visit(index, AllLanes{});
  }
  if (index < count) {
    visit(index, FirstLanes{count - index});
  }
}

HWY_INLINE Vector maximum(Vector a, Vector b) {
  return hn::IfThenElse(hn::Eq(b, b), at_least(a, b), b);
}

HWY_INLINE Vector minimum(Vector a, Vector b) {
  return hn::IfThenElse(hn::Eq(b, b), at_most(a, b), b);
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
