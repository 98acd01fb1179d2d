// What a kernel is called with, be it a backend's or a new operator's.
#pragma once

#include <span>

#include "tenon/plugin/backend.hpp"

namespace tenon::plugin {

/// One node's host tensors, whose types and shapes have been checked. Outputs overlap nothing.
class Call {
 public:
  Call(Node node, const tenon_tensor* inputs, const tenon_tensor* outputs, const Run* run = nullptr)
      : node_(node), inputs_(inputs), outputs_(outputs), run_(run) {}

  /// For its attributes, and the number of its inputs and outputs.
  Node node() const { return node_; }
  bool has_input(size_t index) const { return static_cast<bool>(node_.input(index)); }

  TensorView input(size_t index) const {
    if (!has_input(index)) {
      throw Error(TENON_ERROR_INTERNAL, "there is no input " + std::to_string(index));
    }
    return inputs_[index];
  }

  TensorView output(size_t index = 0) const {
    if (index >= node_.output_count() || node_.is_data_dependent()) {
      throw Error(TENON_ERROR_INTERNAL, "there is no allocated output " + std::to_string(index));
    }
    return outputs_[index];
  }

  /// In place of `output`, for an operator such as NonZero whose sizes depend on data.
  TensorView allocate_output(size_t index, std::span<const int64_t> dims) const {
    if (!node_.is_data_dependent()) {
      throw Error(TENON_ERROR_INTERNAL, "this operator's outputs are allocated already");
    }
    return run_->allocate_output(index, dims);
  }

 private:
  Node node_;
  const tenon_tensor* inputs_;
  const tenon_tensor* outputs_;
  const Run* run_;
};

}  // namespace tenon::plugin
