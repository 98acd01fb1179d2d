#include "cpu/kernels/grouped.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/grouped_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPixels = kRegisters == 32 ? 7 : 8;

/// Adds one row of taps to the sums of the pixels from `first` on. Each input channel is spread
/// over the lanes of its group once, and then meets all the taps that read it.
template <int kStride, bool kIsOneGroup>
HWY_INLINE void add_taps(const GroupedLine& line, const float* row, int64_t first,
                         const float* weights, Vector (&sums)[kPixels]) {
  static constexpr float kPadding[kLanes] = {};
  constexpr int kColumns = (kPixels - 1) * kStride + kGroupedTaps;
  const float* pixels[kColumns];
  const int64_t stride = line.channels;
  const int64_t width = line.window.x.input;
  const int64_t start = first * kStride - line.window.x.pad_begin;
  int64_t offset = start * stride;
#pragma GCC unroll 17
  for (int index = 0; index < kColumns; ++index, offset += stride) {
    pixels[index] = row + offset;
  }
  if (start < 0 || start + kColumns > width) {
#pragma GCC unroll 17
    for (int index = 0; index < kColumns; ++index) {
      if (static_cast<uint64_t>(start + index) >= static_cast<uint64_t>(width)) {
        pixels[index] = kPadding;
      }
    }
  }
  const hn::RebindToSigned<Floats> integers;
  auto sources = hn::Iota(integers, 0) & hn::Set(integers, static_cast<int32_t>(-line.group_size));
  for (int64_t input = 0; input < line.group_size; ++input, weights += kGroupedTaps * kLanes) {
    const Vector taps[] = {load(weights), load(weights + kLanes), load(weights + 2 * kLanes)};
#pragma GCC unroll 17
    for (int index = 0; index < kColumns; ++index) {
      const Vector value = kIsOneGroup ? splat(pixels[index][input])
                                       : hn::TableLookupLanes(load(pixels[index]),
                                                              hn::IndicesFromVec(kFloats, sources));
#pragma GCC unroll 3
      for (int tap = 0; tap < kGroupedTaps; ++tap) {
        const int left = index - tap;
        if (left >= 0 && left % kStride == 0 && left / kStride < kPixels) {
          sums[left / kStride] = hn::MulAdd(value, taps[tap], sums[left / kStride]);
        }
      }
    }
    sources += hn::Set(integers, 1);
  }
}

template <int kStride, bool kIsOneGroup>
void convolve_groups(const GroupedLine& line) {
  const auto& [y, x] = line.window;
  const Destination& output = line.output;
  for (int64_t first = 0; first < x.output; first += kPixels) {
    Vector sums[kPixels];
    for (Vector& sum : sums) {
      sum = splat(0);
    }
    for (int64_t tap = 0; tap < y.taps; ++tap) {
      const int64_t row = y.start(line.row) + tap * y.dilation;
      if (row >= 0 && row < y.input) {
        add_taps<kStride, kIsOneGroup>(line, line.image + row * x.input * line.channels, first,
                                       line.weights + tap * line.group_size * kGroupedTaps * kLanes,
                                       sums);
      }
    }
    const Vector scale = output.scale != nullptr ? load(output.scale) : splat(1);
    const Vector bias = output.bias != nullptr ? load(output.bias) : splat(0);
    const Vector low = splat(output.activation.low());
    const Vector high = splat(output.activation.high());
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      if (first + pixel < x.output) {
        store(clamp(hn::MulAdd(sums[pixel], scale, bias), low, high),
              output.data + (first + pixel) * line.channels);
      }
    }
  }
}

GroupedKernel choose_grouped(int64_t group_size, int64_t stride) {
  if (group_size == kLanes) {
    return stride == 1 ? convolve_groups<1, true> : convolve_groups<2, true>;
  }
  return stride == 1 ? convolve_groups<1, false> : convolve_groups<2, false>;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

GroupedKernel grouped_kernel(Isa isa, int64_t group_size, int64_t stride) {
  return TENON_FOR_ISA(isa, choose_grouped)(group_size, stride);
}

}  // namespace tenon::cpu
#endif
