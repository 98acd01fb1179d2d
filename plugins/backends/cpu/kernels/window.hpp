// The geometry of convolutions and pools, over images with their channels last.
#pragma once

#include "tenon/plugin/window.hpp"

namespace tenon::cpu {

using plugin::WindowAxis;

/// A signal is an image of height 1.
struct Window {
  WindowAxis y;
  WindowAxis x;

  int64_t taps() const { return y.taps * x.taps; }

  /// Whether it is 3x3, with no stride or dilation.
  bool suits_winograd() const {
    const auto suits = [](const WindowAxis& axis) {
      return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    return suits(y) && suits(x);
  }
};

}  // namespace tenon::cpu
