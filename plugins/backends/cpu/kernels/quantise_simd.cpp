#include "cpu/kernels/quantise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/quantise_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// Calls `visit(index, lanes)` for each vector of `count` elements.
template <class Visit>
HWY_INLINE void in_vectors(int64_t count, const Visit& visit) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    visit(index, kLanes);
  }
  if (index < count) {
    visit(index, count - index);
  }
}

template <uint8_t kFlip>
void quantise(const ElementRun& run) {
  const auto* from = static_cast<const float*>(run.inputs[0]);
  auto* to = static_cast<uint8_t*>(run.output);
  const float lowest = -kFlip - run.beta;
  const Rounder rounder({lowest, lowest + UINT8_MAX, static_cast<int32_t>(run.beta)});
  const Vector scale = splat(run.alpha);
  in_vectors(run.count, [&](int64_t index, int64_t lanes) TENON_INLINE_LAMBDA {
    rounder.store(load_up_to(from + index, lanes) / scale, to + index, lanes);
  });
}

template <uint8_t kFlip>
void dequantise(const ElementRun& run) {
  const auto* from = static_cast<const uint8_t*>(run.inputs[0]);
  auto* to = static_cast<float*>(run.output);
  const Vector zero = splat(run.beta + kFlip);
  const Vector scale = splat(run.alpha);
  in_vectors(run.count, [&](int64_t index, int64_t lanes) TENON_INLINE_LAMBDA {
    const Vector codes = load_codes(from + index, lanes, hn::Set(kInt32s, kFlip));
    store_up_to((codes - zero) * scale, to + index, lanes);
  });
}

void widen(ValueRange& range, const float* values, int64_t count) {
  // Two of each, since one would wait for itself. A range holds 0, so lanes of zeros are harmless.
  Vector lows[2] = {splat(range.low), splat(range.low)};
  Vector highs[2] = {splat(range.high), splat(range.high)};
  auto ordered = hn::Eq(highs[0], highs[0]);
  in_vectors(count, [&](int64_t index, int64_t lanes) TENON_INLINE_LAMBDA {
    const Vector value = load_up_to(values + index, lanes);
    const Vector low = hn::Min(lows[0], value);
    const Vector high = hn::Max(highs[0], value);
    lows[0] = lows[1];
    lows[1] = low;
    highs[0] = highs[1];
    highs[1] = high;
    ordered = hn::And(ordered, hn::Eq(value, value));
  });
  range.low = min_of_lanes(hn::Min(lows[0], lows[1]));
  range.high = hn::AllTrue(kFloats, ordered) ? max_of_lanes(hn::Max(highs[0], highs[1]))
                                             : __builtin_nanf("");
}

template <bool kMultiplies>
void combine(const BytePair& pair, const uint8_t* left, const uint8_t* right, uint8_t* to,
             int64_t count) {
  const TermReader first(pair.terms[0]);
  const TermReader second(pair.terms[1]);
  const Rounder rounder(pair.levels);
  in_vectors(count, [&](int64_t index, int64_t lanes) TENON_INLINE_LAMBDA {
    const Vector a = first.load(left + index, lanes);
    const Vector b = second.load(right + index, lanes);
    rounder.store(kMultiplies ? a * b : a + b, to + index, lanes);
  });
}

void largest_bytes(const ByteRectangle& pixels, uint8_t flip, uint8_t* to) {
  const Uint8s flips = hn::Set(kUint8s, flip);
  for (int64_t channel = 0; channel < pixels.channels; channel += kVectorBytes) {
    const int64_t count = pixels.channels - channel;
    Uint8s largest = hn::Zero(kUint8s);
    for (int64_t row = 0; row < pixels.rows; ++row) {
      const uint8_t* pixel = pixels.first + row * pixels.row_stride + channel;
      for (int64_t column = 0; column < pixels.columns; ++column, pixel += pixels.column_stride) {
        largest = hn::Max(largest, hn::Xor(load_some(kUint8s, pixel, count), flips));
      }
    }
    store_some(hn::Xor(largest, flips), kUint8s, to + channel, count);
  }
}

constexpr QuantiseKernels kQuantiseKernels{
    {quantise<0>, dequantise<0>},
    {quantise<kTopBit>, dequantise<kTopBit>},
    widen,
    combine<false>,
    combine<true>,
    largest_bytes,
};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const QuantiseKernels& quantise_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kQuantiseKernels);
}

}  // namespace tenon::cpu
#endif
