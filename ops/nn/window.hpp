// The geometry of a window that slides over an image, shared by convolutions and pools.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/graph/operator.hpp"

namespace tenon {

/// At position p, tap t of the window covers pixel `p * stride + t * dilation - pad_begin`.
struct WindowAxis {
  Dim pixels;
  Dim positions;
  Dim taps;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad_begin;
  Dim pad_end;
};

/// Row-major offsets: one tap at `count` successive positions, and the first pixel that it covers.
struct TapRun {
  int64_t tap;
  int64_t position;
  int64_t pixel;
  int64_t count;
};

struct Window {
  /// The image is the input, and the positions are the output.
  static Window over(std::span<const Dim> pixels, std::span<const Dim> taps,
                     const Attributes& attributes);
  /// The positions are the input, and the image is the output.
  static Window transposed(std::span<const Dim> positions, std::span<const Dim> taps,
                           const Attributes& attributes);

  Shape pixels() const;
  Shape positions() const;

  // These two need concrete sizes.
  /// Every meeting of a tap and a pixel, padding left out. A position meets its taps in order.
  /// They come in batches, since there may be far more of them than a tensor has elements.
  void visit_runs(const std::function<void(std::span<const TapRun>)>& visit) const;
  /// The distance between the pixels of a run.
  int64_t step() const { return axes.back().stride; }

  std::vector<WindowAxis> axes;
};

/// Adds `strides`, `dilations` and `pads`.
std::vector<AttributeSpec> window_attributes(std::vector<AttributeSpec> others);
AttributeSpec auto_pad_attribute();

}  // namespace tenon
