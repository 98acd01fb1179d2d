// Convolves groups of channels so small that one vector holds one or more of them. The filter is
// three taps wide, with a stride of 1 or 2 along the line.
#pragma once

#include "cpu/kernels/destination.hpp"
#include "cpu/kernels/window.hpp"

namespace tenon::cpu {

inline constexpr int kGroupedTaps = 3;

/// One vector of channels, in one row of the output.
struct GroupedLine {
  const Window& window;
  int64_t channels;    // of a pixel, in the input and in the output
  int64_t group_size;  // divides the lanes
  const float* image;
  const float* weights;  // [rows of taps][inputs of a group][3][lanes]
  int64_t row;
  Destination output;  // of the row; no addend, and no activation that needs a pass
};

using GroupedKernel = void (*)(const GroupedLine& line);

GroupedKernel grouped_kernel(Isa isa, int64_t group_size, int64_t stride);

}  // namespace tenon::cpu
