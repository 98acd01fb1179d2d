// Kernels that work along one axis of float32 data: reductions, softmax and normalisation.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

enum class Reduction {
  kSum,
  kSumOfSquares,  // of the distances from a centre
  kSumOfMagnitudes,
  kProduct,
  kMax,
  kMin,
};

/// `count` lines of `length` elements. They lie one after another, or, with a stride, side by side.
struct Lines {
  /// The most that may lie side by side.
  static constexpr int64_t kWidest = 64;

  const float* from;
  int64_t count;
  int64_t length;
  int64_t stride = 1;
};

struct RowNorm {
  bool centres = true;  // false for RMS normalisation
  float epsilon = 0;
  const float* scale = nullptr;
  const float* bias = nullptr;  // optional
};

struct RowStatistics {
  float mean;
  float inverse_deviation;
};

/// Results may be written over the elements that they are made from, except by `reduce`.
struct LineKernels {
  /// One result for each line. `centres` has one value for each, or is null for zeros.
  void (*reduce)(Reduction reduction, const Lines& lines, const float* centres, float* to);
  void (*softmax)(const Lines& lines, bool logarithm, float* to);
  RowStatistics (*normalise)(const float* from, int64_t length, const RowNorm& norm, float* to);
};

const LineKernels& line_kernels(Isa isa);

}  // namespace tenon::cpu
