// The geometry of convolutions and pools, over images with their channels last.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tenon::cpu {

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  int64_t extent() const { return (taps - 1) * dilation + 1; }
  /// The input position of an output's first tap.
  int64_t start(int64_t position) const { return position * stride - pad_begin; }

  // The taps of an output that fall inside the input.

  int64_t first_tap(int64_t position) const { return taps_before(-start(position)); }
  int64_t end_tap(int64_t position) const { return taps_before(input - start(position)); }

  int64_t taps_before(int64_t distance) const {
    return std::clamp<int64_t>(dilation == 1 ? distance : (distance + dilation - 1) / dilation, 0,
                               taps);
  }
};

/// A signal is an image of height 1.
struct Window {
  WindowAxis y;
  WindowAxis x;

  int64_t taps() const { return y.taps * x.taps; }
};

}  // namespace tenon::cpu
