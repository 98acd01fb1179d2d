#include "cpu/kernels/pooling.hpp"

#include "cpu/kernels/activation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/pooling_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

template <bool kMaximum>
HWY_INLINE Vector combine_pixel(Vector total, Vector pixel) {
  if constexpr (kMaximum) {
    return hn::IfThenElse(hn::IsNaN(pixel), pixel, at_least(total, pixel));
  } else {
    return total + pixel;
  }
}

/// Pools kVectors vectors of channels, the last of which has `tail` lanes.
template <bool kMaximum, int kVectors>
HWY_INLINE void pool_channels(const PixelRectangle& pixels, int64_t channel, int64_t tail,
                              float factor, float* to) {
  Vector totals[kVectors];
  for (Vector& total : totals) {
    total = splat(kMaximum ? -kInfinity : 0);
  }
  for (int64_t row = 0; row < pixels.rows; ++row) {
    const float* pixel = pixels.first + row * pixels.row_stride + channel;
    for (int64_t column = 0; column < pixels.columns; ++column, pixel += pixels.column_stride) {
      for (int vector = 0; vector < kVectors; ++vector) {
        totals[vector] =
            combine_pixel<kMaximum>(totals[vector], load_up_to(pixel + vector * kLanes, tail));
      }
    }
  }
  for (int vector = 0; vector < kVectors; ++vector) {
    store_up_to(totals[vector] * splat(factor), to + channel + vector * kLanes, tail);
  }
}

template <bool kMaximum>
void pool_pixels(const PixelRectangle& pixels, float factor, float* to) {
  int64_t channel = 0;
  for (; channel + 4 * kLanes <= pixels.channels; channel += 4 * kLanes) {
    pool_channels<kMaximum, 4>(pixels, channel, kLanes, factor, to);
  }
  for (; channel < pixels.channels; channel += kLanes) {
    pool_channels<kMaximum, 1>(pixels, channel, pixels.channels - channel, factor, to);
  }
}

constexpr PoolingKernels kPoolingKernels{pool_pixels<true>, pool_pixels<false>};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const PoolingKernels& pooling_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kPoolingKernels);
}

}  // namespace tenon::cpu
#endif
