// Kernels that turn real numbers into bytes and back, and those that work on such bytes.
//
// Flipping the top bit turns a signed byte into an unsigned one that is greater by 128, and back.
// The same done to the zero point leaves their difference alone, so one kernel serves both types.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/kernels/elementwise.hpp"

namespace tenon::cpu {

inline constexpr uint8_t kTopBit = 0x80;

/// A byte is a number of steps, clamped and rounded, plus the zero point.
struct Levels {
  float low = 0;
  float high = 0;
  int32_t zero_point = 0;
};

/// ((byte ^ flip) - zero) * scale
struct ByteTerm {
  float scale = 1;
  float zero = 0;
  uint8_t flip = 0;
};

/// How two bytes make a third. The terms count its steps.
struct BytePair {
  std::array<ByteTerm, 2> terms;
  Levels levels;
};

struct ValueRange {
  float low = 0;
  float high = 0;
};

/// Pixels of bytes, with the channels last.
struct ByteRectangle {
  const uint8_t* first;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  int64_t column_stride;
  int64_t channels;
};

/// Their alpha is the scale, and their beta the zero point.
struct ByteConversions {
  ElementKernel quantise;
  ElementKernel dequantise;
};

struct QuantiseKernels {
  /// `to` may be either input.
  using Combine = void (*)(const BytePair& pair, const uint8_t* left, const uint8_t* right,
                           uint8_t* to, int64_t count);

  ByteConversions uint8;
  ByteConversions int8;
  /// Widens the range to hold the values. A NaN among them spoils it.
  void (*widen)(ValueRange& range, const float* values, int64_t count);
  Combine add;
  Combine multiply;
  void (*maximum)(const ByteRectangle& pixels, uint8_t flip, uint8_t* to);
};

const QuantiseKernels& quantise_kernels(Isa isa);

}  // namespace tenon::cpu
