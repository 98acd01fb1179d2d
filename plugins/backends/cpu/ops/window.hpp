// Reads the attributes that convolutions and pools share.
#pragma once

#include "cpu/engine/binder.hpp"
#include "cpu/kernels/window.hpp"

namespace tenon::cpu {

/// Takes a node of floats with one or two spatial axes.
Refusal claim_window(Node node);

/// Only the taps, strides and dilations.
Window window_of_weights(Node node, const Dims& weights);
/// `taps` ends with one size for each spatial axis.
Window window_over(Node node, const Dims& input, const Dims& taps, const Dims& output);

struct ImageSizes {
  int64_t images;
  int64_t height;
  int64_t width;

  /// How many squares with this side cover all the images.
  double tiles(int64_t side) const {
    return static_cast<double>(images) * ceil_div(height, side) * ceil_div(width, side);
  }
};

/// For choosing an algorithm at compile. Common sizes stand in for those that are not known.
ImageSizes expected_sizes(Operand image);

/// The same view with four axes: batch, channels, height and width.
Tensor as_image(Tensor tensor);

/// An operand with its channels last, as an image.
Tensor image_input(Binder& binder, Operand operand);

}  // namespace tenon::cpu
