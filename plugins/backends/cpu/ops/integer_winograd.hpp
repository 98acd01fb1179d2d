// Winograd's method for 3x3 convolutions of bytes, on x86 processors without VNNI.
#pragma once

#include "cpu/kernels/integer_winograd.hpp"
#include "cpu/ops/integer_layer.hpp"

namespace tenon::cpu {

struct WinogradWords {
  const IntegerTransforms* transforms;
  int64_t padded_inputs;
  int64_t padded_columns;
  /// For each panel, and within it each point, strips that hold two inputs in every 32 bits.
  const int16_t* data;
  const int32_t* column_sums;
};

/// Null, with nothing consumed, unless the method is exact for these weights and should be faster.
const WinogradWords* pack_integer_winograd(Compiler& compiler, Node node, Operand weights,
                                           Operand zero_points);

void bind_integer_winograd(Binder& binder, const IntegerConvolution& convolution,
                           const WinogradWords& weights);

}  // namespace tenon::cpu
