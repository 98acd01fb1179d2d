#include "cpu/kernels/depthwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// One vector of channels of a line. Only the last may have fewer than kLanes.
template <bool kIsFull>
class Channels {
 public:
  HWY_INLINE Channels(const DepthwiseLine& line, int64_t first)
      : lanes_(line.channels - first), stride_(line.channels), output_(line.output.data + first) {
    const Destination& output = line.output;
    scale_ = output.scale != nullptr ? read(output.scale + first) : splat(1);
    bias_ = output.bias != nullptr ? read(output.bias + first) : splat(0);
    low_ = splat(output.activation.low());
    high_ = splat(output.activation.high());
  }

  HWY_INLINE Vector read(const float* from) const {
    return kIsFull ? load(from) : load_first(from, lanes_);
  }

  HWY_INLINE void finish(Vector sum, int64_t pixel) const {
    store_up_to(clamp(hn::MulAdd(sum, scale_, bias_), low_, high_), output_ + pixel * stride_,
                kIsFull ? kLanes : lanes_);
  }

 private:
  int64_t lanes_;
  int64_t stride_;
  float* output_;
  Vector scale_;
  Vector bias_;
  Vector low_;
  Vector high_;
};

/// Null in the padding.
HWY_INLINE const float* input_row(const DepthwiseLine& line, int64_t tap) {
  const WindowAxis& y = line.window.y;
  const int64_t row = y.start(line.row) + tap * y.dilation;
  if (row < 0 || row >= y.input) {
    return nullptr;
  }
  return line.image +
         (row < line.kept_rows ? row : row % line.kept_rows) * line.window.x.input * line.channels;
}

/// Slides a square filter along the line. Each column of the input is loaded once, and added to all
/// the outputs that are still open.
template <int kSide, int kStride, bool kIsFull>
HWY_INLINE void slide(const DepthwiseLine& line, const float* const (&rows)[kSide],
                      int64_t channel) {
  static constexpr float kPadding[kLanes] = {};
  constexpr int kOpen = (kSide + kStride - 1) / kStride;
  const Channels<kIsFull> channels(line, channel);
  const int64_t stride = line.channels;
  const int64_t first = line.first;
  const int64_t end = line.end;
  const uint64_t width = line.window.x.input;
  int64_t column = line.window.x.start(first);

  Vector weights[kSide * kSide];
#pragma GCC unroll 49
  for (int tap = 0; tap < kSide * kSide; ++tap) {
    weights[tap] = channels.read(line.weights + tap * stride + channel);
  }
  const float* pixels[kSide];
  int64_t steps[kSide];
  for (int row = 0; row < kSide; ++row) {
    steps[row] = rows[row] != nullptr ? stride : 0;
    pixels[row] =
        rows[row] != nullptr ? rows[row] + HWY_MAX(column, 0) * stride + channel : kPadding;
  }
  Vector sums[kOpen];  // the newest first
  for (Vector& sum : sums) {
    sum = splat(0);
  }

  for (int64_t oldest = first - (kOpen - 1); oldest < end; ++oldest) {
#pragma GCC unroll 2
    for (int phase = 0; phase < kStride; ++phase, ++column) {
      if (HWY_UNLIKELY(static_cast<uint64_t>(column) >= width)) {
        continue;
      }
#pragma GCC unroll 7
      for (int row = 0; row < kSide; ++row) {
        const Vector pixel = channels.read(pixels[row]);
        pixels[row] += steps[row];
#pragma GCC unroll 7
        for (int tap = phase; tap < kSide; tap += kStride) {
          sums[tap / kStride] = hn::MulAdd(pixel, weights[row * kSide + tap], sums[tap / kStride]);
        }
      }
    }
    if (oldest >= first) {
      channels.finish(sums[kOpen - 1], oldest);
    }
    for (int age = kOpen - 1; age > 0; --age) {
      sums[age] = sums[age - 1];
    }
    sums[0] = splat(0);
  }
}

template <int kSide, int kStride>
void convolve_square(const DepthwiseLine& line) {
  const float* rows[kSide];
  for (int tap = 0; tap < kSide; ++tap) {
    rows[tap] = input_row(line, tap);
  }
  int64_t channel = 0;
  for (; channel + kLanes <= line.channels; channel += kLanes) {
    slide<kSide, kStride, true>(line, rows, channel);
  }
  if (channel < line.channels) {
    slide<kSide, kStride, false>(line, rows, channel);
  }
}

/// For a filter of any shape: a few pixels side by side, one tap at a time.
template <bool kIsFull>
HWY_INLINE void convolve_pixels(const DepthwiseLine& line, int64_t first, int64_t channel) {
  const WindowAxis x = line.window.x;
  const int64_t stride = line.channels;
  const Channels<kIsFull> channels(line, channel);
  Vector sums[kDepthwisePixels];
  for (Vector& sum : sums) {
    sum = splat(0);
  }
  for (int64_t row = 0; row < line.window.y.taps; ++row) {
    const float* pixels = input_row(line, row);
    for (int64_t tap = 0; tap < x.taps && pixels != nullptr; ++tap) {
      const Vector weight = channels.read(line.weights + (row * x.taps + tap) * stride + channel);
#pragma GCC unroll 8
      for (int output = 0; output < kDepthwisePixels; ++output) {
        const int64_t column = x.start(first + output) + tap * x.dilation;
        if (HWY_LIKELY(static_cast<uint64_t>(column) < static_cast<uint64_t>(x.input))) {
          sums[output] =
              hn::MulAdd(channels.read(pixels + column * stride + channel), weight, sums[output]);
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int output = 0; output < kDepthwisePixels; ++output) {
    if (first + output < line.end) {
      channels.finish(sums[output], first + output);
    }
  }
}

void convolve_any(const DepthwiseLine& line) {
  for (int64_t first = line.first; first < line.end; first += kDepthwisePixels) {
    int64_t channel = 0;
    for (; channel + kLanes <= line.channels; channel += kLanes) {
      convolve_pixels<true>(line, first, channel);
    }
    if (channel < line.channels) {
      convolve_pixels<false>(line, first, channel);
    }
  }
}

DepthwiseKernel choose_depthwise(const Window& window) {
  const auto is_square = [&window](int64_t side, int64_t stride) {
    const auto& [y, x] = window;
    return y.taps == side && x.taps == side && x.stride == stride && x.dilation == 1;
  };
  if (is_square(3, 1)) {
    return convolve_square<3, 1>;
  }
  if (is_square(3, 2)) {
    return convolve_square<3, 2>;
  }
  if (is_square(5, 1)) {
    return convolve_square<5, 1>;
  }
  if (is_square(5, 2)) {
    return convolve_square<5, 2>;
  }
  return is_square(7, 1) ? convolve_square<7, 1> : convolve_any;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

DepthwiseKernel depthwise_kernel(Isa isa, const Window& window) {
  return TENON_FOR_ISA(isa, choose_depthwise)(window);
}

}  // namespace tenon::cpu
#endif
