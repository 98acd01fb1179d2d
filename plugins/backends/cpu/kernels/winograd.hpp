// Winograd's transforms for 3x3 filters: F(2x2, 3x3) and F(4x4, 3x3). An output tile of side n is
// computed from an input patch of side n + 2, with one multiplication for each point of the patch.
#pragma once

#include <cstdint>

#include "cpu/kernels/destination.hpp"

namespace tenon::cpu {

/// A square of an image whose channels are last. It may overhang the image.
struct Patch {
  int64_t top;
  int64_t left;
  int64_t height;  // of the image
  int64_t width;
  int64_t pixel_stride;
  int64_t channels;
};

/// The points of a transformed patch lie `point_stride` apart, each with its channels contiguous
/// and room for whole vectors.
struct WinogradKernels {
  /// From 9 runs of `count` weights, a whole number of vectors, to one run for each point.
  void (*transform_weights)(const float* taps, int64_t count, float* points, int64_t point_stride);
  void (*transform_input)(const float* image, const Patch& patch, float* points,
                          int64_t point_stride);
  void (*transform_output)(const float* points, int64_t point_stride, const Patch& patch,
                           const Destination& image);
};

/// `tile` is 2 or 4.
const WinogradKernels& winograd_kernels(Isa isa, int tile);

}  // namespace tenon::cpu
