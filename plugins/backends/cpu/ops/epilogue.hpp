// Fuses the nodes that follow a product or a convolution into its last pass over the result.
#pragma once

#include <vector>

#include "cpu/engine/binder.hpp"
#include "cpu/engine/compiler.hpp"
#include "cpu/kernels/destination.hpp"

namespace tenon::cpu {

/// Whether that is known before bind.
bool same_shape(Operand left, Operand right);

/// An epilogue at one set of shapes.
struct Finish {
  Tensor output;
  const float* scale = nullptr;  // one for each channel
  const float* constant_bias = nullptr;
  Address variable_bias;
  Address addend;  // laid out like the output
  Activation activation;

  Destination at(const Frame& frame) const {
    return {frame.data(output), scale, variable_bias ? frame.data(variable_bias) : constant_bias,
            frame.data(addend), activation};
  }
};

class Epilogue {
 public:
  /// The channels of `result` lie along `channel_axis`, which counts from the end. Their number is
  /// negative if it is not known yet.
  Epilogue(Operand result, int channel_axis, int64_t channels)
      : output_(result), channel_axis_(channel_axis), channels_(channels) {}

  // The operator's own terms come first.

  void scale_by(float factor);
  /// A constant with one element for each channel, or one for all.
  void add_constant(Compiler& compiler, Operand constant, float factor = 1);
  /// A vector with one element for each channel.
  void add_bias(Compiler& compiler, Operand bias);
  /// Anything that broadcasts to the result.
  void add_tensor(Operand addend) { addend_ = addend; }

  /// Takes over the readers of the result for as long as they fit the formula. Comes last.
  void absorb_readers(Compiler& compiler, bool takes_addend = true);

  /// Places the output, over the addend if nothing else needs that.
  Finish bind(Binder& binder, const Order& order) const;
  /// For a kernel that keeps the output to itself. There must be no addend.
  Finish bind_without_memory(Binder& binder, const Order& order) const;

  Operand output() const { return output_; }
  bool has_addend() const { return static_cast<bool>(addend_); }

  /// Whether the operand is a constant that varies, if at all, along that axis of `result` only.
  static bool is_per_channel(Operand operand, Operand result, int channel_axis, int64_t channels);

 private:
  bool absorb(Compiler& compiler, Node reader, bool takes_addend);
  bool absorb_after_activation(Compiler& compiler, Node reader);
  std::vector<float> read_per_channel(Compiler& compiler, Operand constant) const;
  void multiply(const std::vector<float>& factors);

  Operand output_;
  int channel_axis_;
  int64_t channels_;
  std::vector<float> scale_;  // empty when there is none
  std::vector<float> bias_;
  Operand variable_bias_;
  Operand addend_;
  Activation activation_;
};

}  // namespace tenon::cpu
