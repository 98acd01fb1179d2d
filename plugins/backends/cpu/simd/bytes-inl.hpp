// Moves between bytes in memory and vectors of 32-bit lanes.
#if defined(TENON_CPU_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_BYTES_INL
#undef TENON_CPU_BYTES_INL
#else
#define TENON_CPU_BYTES_INL
#endif

#include "cpu/kernels/quantise.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<int32_t> kInt32s;
inline constexpr hn::ScalableTag<uint8_t> kUint8s;
using Int32s = hn::Vec<hn::ScalableTag<int32_t>>;
using Uint8s = hn::Vec<hn::ScalableTag<uint8_t>>;
inline constexpr int64_t kVectorBytes = HWY_LANES(uint8_t);

// These touch only the first `count` elements, which is positive and may exceed a vector.

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_some(Tag tag, const hn::TFromD<Tag>* from, int64_t count) {
  if (HWY_LIKELY(count >= static_cast<int64_t>(hn::MaxLanes(tag)))) {
    return hn::LoadU(tag, from);
  }
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#else
  hn::TFromD<Tag> lanes[hn::MaxLanes(Tag())] = {};
  std::memcpy(lanes, from, count * sizeof(*from));
  return hn::LoadU(tag, lanes);
#endif
}

template <class Tag>
HWY_INLINE void store_some(hn::Vec<Tag> value, Tag tag, hn::TFromD<Tag>* to, int64_t count) {
  if (HWY_LIKELY(count >= static_cast<int64_t>(hn::MaxLanes(tag)))) {
    return hn::StoreU(value, tag, to);
  }
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(tag, count), tag, to);
#else
  hn::TFromD<Tag> lanes[hn::MaxLanes(Tag())];
  hn::StoreU(value, tag, lanes);
  std::memcpy(to, lanes, count * sizeof(*to));
#endif
}

/// The bytes as unsigned numbers, after an exclusive or with `flip`.
HWY_INLINE Vector load_codes(const uint8_t* from, int64_t count, Int32s flip) {
  const auto bytes = load_some(hn::Rebind<uint8_t, Floats>(), from, count);
  return hn::ConvertTo(kFloats, hn::Xor(hn::PromoteTo(kInt32s, bytes), flip));
}

/// Rounds numbers of steps to the levels of a byte.
class Rounder {
 public:
  HWY_INLINE explicit Rounder(const Levels& levels)
      : low_(splat(levels.low)),
        high_(splat(levels.high)),
        zero_point_(hn::Set(kInt32s, levels.zero_point)) {}

  HWY_INLINE Vector round(Vector steps) const { return shifted(steps) - splat(kShift); }

  HWY_INLINE void store(Vector steps, uint8_t* to, int64_t count) const {
    const hn::Rebind<uint8_t, Floats> tag;
    const Int32s codes = hn::BitCast(kInt32s, shifted(steps)) + zero_point_;
#if HWY_TARGET == HWY_AVX3
    store_some(hn::Vec<decltype(tag)>{_mm512_cvtepi32_epi8(codes.raw)}, tag, to, count);
#else
    const Int32s low_bytes = hn::And(codes, hn::Set(kInt32s, UINT8_MAX));
    store_some(hn::U8FromU32(hn::BitCast(hn::ScalableTag<uint32_t>(), low_bytes)), tag, to, count);
#endif
  }

 private:
  /// Adding this rounds to the nearest even integer, and leaves that in the lowest bits.
  static constexpr float kShift = 0x1.8p23F;

  HWY_INLINE Vector shifted(Vector steps) const {
    return clamp(steps, low_, high_) + splat(kShift);
  }

  Vector low_;
  Vector high_;
  Int32s zero_point_;
};

/// Reads the bytes of one term of a sum, as steps of the result.
class TermReader {
 public:
  HWY_INLINE explicit TermReader(const ByteTerm& term)
      : scale_(splat(term.scale)),
        offset_(splat(-term.zero * term.scale)),
        flip_(hn::Set(kInt32s, term.flip)) {}

  HWY_INLINE Vector load(const uint8_t* from, int64_t count) const {
    return hn::MulAdd(load_codes(from, count, flip_), scale_, offset_);
  }

 private:
  Vector scale_;
  Vector offset_;
  Int32s flip_;
};

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
