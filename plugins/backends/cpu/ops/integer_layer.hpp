// Products and convolutions of bytes with constant weights.
#pragma once

#include "cpu/kernels/integer_gemm.hpp"
#include "cpu/ops/integer_epilogue.hpp"

namespace tenon::cpu {

/// Whether it is a Conv, Gemm or MatMul that can be computed from the bytes.
bool is_integer_layer(const QuantisedGroup& group);
/// The group has been absorbed.
Kernel compile_integer_layer(Compiler& compiler, const QuantisedGroup& group);

/// The zero points of an operand, before they have any pointers.
struct BoundZeroPoints {
  Address address;
  int64_t stride = 0;
  uint8_t flip = 0;

  ZeroPoints at(const Frame& frame) const { return {frame.data<uint8_t>(address), stride, flip}; }
};

/// A layer at one set of shapes. A matrix is one line of pixels, under a window of one tap.
struct IntegerConvolution {
  Window window;
  int64_t images;
  int64_t input_channels;
  Address input;  // dense, with the channels last
  BoundZeroPoints input_zeros;
  IntegerFinish finish;

  /// Those of the first group.
  Patches patches(const Frame& frame, const Window& under, int64_t groups) const;
};

/// Floats hold every sum of up to so many products of bytes.
inline constexpr int64_t kMaxDepthwiseTaps = 256;

/// `weights` is [taps, channels], less their zero points.
void bind_integer_depthwise(Binder& binder, const IntegerConvolution& convolution,
                            const float* weights);

}  // namespace tenon::cpu
