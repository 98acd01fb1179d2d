// Convolves each channel of an image with its own filter.
#pragma once

#include "cpu/kernels/destination.hpp"
#include "cpu/kernels/window.hpp"

namespace tenon::cpu {

/// How many pixels the kernel for uncommon filters holds in registers.
inline constexpr int kDepthwisePixels = 8;

/// The pixels from `first` up to `end` of one row of the output.
struct DepthwiseLine {
  const Window& window;
  int64_t channels;
  const float* image;
  int64_t kept_rows;     // row r of the image lies at r modulo this
  const float* weights;  // [taps, channels]
  int64_t row;
  int64_t first;
  int64_t end;
  Destination output;  // of the whole row; no addend, and no activation that needs a pass
};

using DepthwiseKernel = void (*)(const DepthwiseLine& line);

DepthwiseKernel depthwise_kernel(Isa isa, const Window& window);

}  // namespace tenon::cpu
