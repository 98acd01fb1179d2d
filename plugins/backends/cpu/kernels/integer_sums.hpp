// Where the sums of an integer product go, and what happens to them on the way.
#pragma once

#include <cstdint>

#include "cpu/kernels/destination.hpp"
#include "cpu/kernels/quantise.hpp"

namespace tenon::cpu {

/// The most sums that are finished at once.
inline constexpr int64_t kSumRows = 32;
inline constexpr int64_t kSumColumns = 64;

/// A matrix of integers, floats or bytes. Each kind goes through the steps of those before it.
/// Pointers other than `data` are to one value for each column, and may be null.
struct SumsDestination {
  enum class Kind { kIntegers, kFloats, kBytes };

  Kind kind = Kind::kIntegers;
  void* data = nullptr;
  int64_t columns = 0;

  // sum + integer_bias - input_zero * weight_sums
  const int32_t* integer_bias = nullptr;
  const int32_t* weight_sums = nullptr;
  int32_t input_zero = 0;

  // That * factor * scale + bias, and then the terms and the activation of `real`.
  float factor = 1;
  const float* scale = nullptr;
  const float* bias = nullptr;
  Destination real;
  ActivateRows activate = nullptr;

  // That * gain, rounded to the levels, which also stand for an activation that only clamps. With
  // a residual, it is then the first term of `sum`.
  float gain = 1;
  Levels levels;
  const uint8_t* residual = nullptr;  // laid out like `data`, and may be the same memory
  BytePair sum;
};

/// Some sums, and their place in the destination.
struct SumsBlock {
  const int32_t* sums;  // may be read in whole vectors
  int64_t stride;
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
};

struct SumsKernels {
  void (*finish)(const SumsDestination& destination, const SumsBlock& block);
  /// sums[row][column] -= by_row[row] * by_column[column], on rows of kSumColumns.
  void (*subtract_products)(int32_t* sums, const int32_t* by_row, int64_t rows,
                            const int32_t* by_column);
  /// Converts whole numbers, in whole vectors. The two may be the same memory.
  void (*from_floats)(const float* from, int32_t* to, int64_t count);
};

const SumsKernels& sums_kernels(Isa isa);

}  // namespace tenon::cpu
