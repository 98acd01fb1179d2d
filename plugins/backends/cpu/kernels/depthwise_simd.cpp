#include "cpu/kernels/depthwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPixels = 8;  // side by side in registers

/// One row of taps over one row of the input, for one vector of channels.
struct TapRow {
  const float* pixels;  // under the first tap of the first output, which may be in the padding
  const float* weights;
  int64_t channels;
  int64_t lanes;
  uint64_t start;  // the position of `pixels`, wrapped if it is negative
  uint64_t width;

  HWY_INLINE bool has_pixel(int64_t offset) const { return start + offset < width; }
};

/// With the taps and the stride known, each input is loaded once for all the outputs that use it.
template <int kTaps, int kStride>
HWY_INLINE void accumulate(const TapRow& row, const WindowAxis& /*axis*/, Vector (&sums)[kPixels]) {
  Vector weights[kTaps];
  for (int tap = 0; tap < kTaps; ++tap) {
    weights[tap] = load_first(row.weights + tap * row.channels, row.lanes);
  }
#pragma GCC unroll 32
  for (int offset = 0; offset < (kPixels - 1) * kStride + kTaps; ++offset) {
    if (HWY_LIKELY(row.has_pixel(offset))) {
      const Vector pixel = load_first(row.pixels + offset * row.channels, row.lanes);
#pragma GCC unroll 8
      for (int output = 0; output < kPixels; ++output) {
        const int tap = offset - output * kStride;
        if (tap >= 0 && tap < kTaps) {
          sums[output] = hn::MulAdd(pixel, weights[tap], sums[output]);
        }
      }
    }
  }
}

/// For any other window.
template <>
HWY_INLINE void accumulate<0, 0>(const TapRow& row, const WindowAxis& axis,
                                 Vector (&sums)[kPixels]) {
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    const Vector weight = load_first(row.weights + tap * row.channels, row.lanes);
#pragma GCC unroll 8
    for (int output = 0; output < kPixels; ++output) {
      const int64_t offset = output * axis.stride + tap * axis.dilation;
      if (HWY_LIKELY(row.has_pixel(offset))) {
        const Vector pixel = load_first(row.pixels + offset * row.channels, row.lanes);
        sums[output] = hn::MulAdd(pixel, weight, sums[output]);
      }
    }
  }
}

template <int kTaps, int kStride>
void convolve_line(const DepthwiseLine& line) {
  const WindowAxis y = line.window.y;
  const WindowAxis x = line.window.x;
  const Destination output = line.output;
  const int64_t channels = line.channels;
  const int64_t first_tap = y.first_tap(line.row);
  const int64_t end_tap = y.end_tap(line.row);
  const bool clamps = output.activation.kind == Activation::Kind::kClamp;
  const Vector low = splat(clamps ? output.activation.alpha : -kInfinity);
  const Vector high = splat(clamps ? output.activation.beta : kInfinity);

  for (int64_t first = line.first; first < line.end; first += kPixels) {
    const int64_t count = line.end - first;
    const float* corner =
        line.image +
        ((y.start(line.row) + first_tap * y.dilation) * x.input + x.start(first)) * channels;
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      TapRow row{corner + channel,
                 line.weights + first_tap * x.taps * channels + channel,
                 channels,
                 HWY_MIN(kLanes, channels - channel),
                 static_cast<uint64_t>(x.start(first)),
                 static_cast<uint64_t>(x.input)};
      Vector sums[kPixels];
      for (Vector& sum : sums) {
        sum = splat(0);
      }
      for (int64_t tap = first_tap; tap < end_tap; ++tap) {
        accumulate<kTaps, kStride>(row, x, sums);
        row.pixels += y.dilation * x.input * channels;
        row.weights += x.taps * channels;
      }

      const Vector scale =
          output.scale != nullptr ? load_first(output.scale + channel, row.lanes) : splat(1);
      const Vector bias =
          output.bias != nullptr ? load_first(output.bias + channel, row.lanes) : splat(0);
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        if (pixel < count) {
          store_up_to(clamp(hn::MulAdd(sums[pixel], scale, bias), low, high),
                      output.data + (first + pixel) * channels + channel, row.lanes);
        }
      }
    }
  }
}

void convolve_depthwise(const DepthwiseLine& line) {
  const WindowAxis& x = line.window.x;
  const auto is = [&x](int64_t taps, int64_t stride) {
    return x.taps == taps && x.stride == stride && x.dilation == 1;
  };
  if (is(3, 1)) {
    convolve_line<3, 1>(line);
  } else if (is(3, 2)) {
    convolve_line<3, 2>(line);
  } else if (is(5, 1)) {
    convolve_line<5, 1>(line);
  } else if (is(5, 2)) {
    convolve_line<5, 2>(line);
  } else if (is(7, 1)) {
    convolve_line<7, 1>(line);
  } else {
    convolve_line<0, 0>(line);
  }
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

DepthwiseKernel depthwise_kernel(Isa isa) {
  return TENON_FOR_ISA(isa, convolve_depthwise);
}

}  // namespace tenon::cpu
#endif
