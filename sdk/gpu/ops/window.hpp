// How the window of a convolution or a pool slides over its input.
#pragma once

#include <span>
#include <vector>

#include "gpu/operator.hpp"

namespace tenon::gpu {

struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t input = 1;
  int64_t output = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
};

/// `axes` entries, outermost first: idle ones, then one for each of `taps`. For compile, when the
/// sizes and the padding are not known.
std::vector<WindowAxis> window_of(Node node, std::span<const int64_t> taps, size_t axes);

/// The same at bind, given the dims of the node's input and output. It resolves auto_pad, and for
/// ConvTranspose, whose padding crops the output, output_shape too.
std::vector<WindowAxis> window_of(Node node, std::span<const int64_t> taps, size_t axes,
                                  std::span<const int64_t> input, std::span<const int64_t> output);

}  // namespace tenon::gpu
