// Combines a rectangle of pixels into one, with the channels last.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

struct PixelRectangle {
  const float* first;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  int64_t column_stride;
  int64_t channels;
};

struct PoolingKernels {
  /// Both multiply the result by `factor`.
  using Pool = void (*)(const PixelRectangle& pixels, float factor, float* to);

  Pool maximum;
  Pool sum;
};

const PoolingKernels& pooling_kernels(Isa isa);

}  // namespace tenon::cpu
