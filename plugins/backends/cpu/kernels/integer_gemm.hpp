// Exact products and convolutions of bytes: tiles them, and spreads them over threads.
//
// A worker gathers a block of rows into its own memory, where they are unsigned, padded and
// contiguous, and then multiplies them by one panel of weights after another.
#pragma once

#include "cpu/engine/frame.hpp"
#include "cpu/kernels/integer_weights.hpp"

namespace tenon::cpu {

/// None, one for all, or one for each row or column.
struct ZeroPoints {
  const uint8_t* data = nullptr;
  int64_t stride = 0;
  uint8_t flip = 0;

  uint8_t at(int64_t line) const { return (data != nullptr ? data[line * stride] : 0) ^ flip; }
};

/// (patches - input zeros) (weights - weight zeros)
struct IntegerOperands {
  Patches patches;  // of the first group
  ZeroPoints input_zeros;
  bool has_weight_zeros = false;
  ZeroPoints weight_zeros;
  SumsDestination destination;
};

/// A product with a given number of rows.
class IntegerGemm {
 public:
  IntegerGemm(const Machine& machine, const IntegerWeights& weights, int64_t rows);

  int64_t worker_bytes() const;
  void run(const Frame& frame, Workspace workspace, const IntegerOperands& operands) const;

 private:
  class Worker;

  const Machine& machine_;
  const IntegerWeights& weights_;
  int64_t rows_;
  int64_t row_bytes_;
  int64_t chunk_rows_;  // are multiplied and finished at once
  int64_t block_rows_;
};

}  // namespace tenon::cpu
