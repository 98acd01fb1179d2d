// Convolves each channel of an image with its own filter.
#pragma once

#include "cpu/kernels/destination.hpp"
#include "cpu/kernels/window.hpp"

namespace tenon::cpu {

/// The pixels from `first` up to `end` of one row of the output.
struct DepthwiseLine {
  const Window& window;
  int64_t channels;
  const float* image;
  const float* weights;  // [taps, channels]
  int64_t row;
  int64_t first;
  int64_t end;
  Destination output;  // of the whole row; no addend, and no activation that needs a pass
};

using DepthwiseKernel = void (*)(const DepthwiseLine& line);

DepthwiseKernel depthwise_kernel(Isa isa);

}  // namespace tenon::cpu
