// How a session takes its inputs, and checks them.
#include <algorithm>
#include <functional>

#include "core/model/session.hpp"

namespace tenon {

const Value& Session::input_value(size_t index) const {
  check_index(index, inputs_.size(), "input");
  return *model_->graph().inputs()[index];
}

void Session::set_placeholder(std::string_view name, int64_t size) {
  const size_t index = model_->find_placeholder(name);
  if (size < 0) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "placeholder '{}' cannot be {}", name, size);
  }
  placeholders_[index] = size;
}

const Tensor& Session::input_view(size_t index) {
  const LimitScope scope(model_->limits());
  const Value& input = input_value(index);
  if (input.type.kind != Kind::kTensor || !input.type.shape) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "input '{}' ({}) has no shape to view; set it to a value",
         input.name, to_string(input.type));
  }
  view_dims_.clear();
  for (const size_t placeholder : model_->placeholders_of(index)) {
    if (placeholder != kNowhere && !placeholders_[placeholder]) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "input '{}' is {}, and placeholder '{}' is not set",
           input.name, to_string(input.type), model_->placeholders()[placeholder]);
    }
    const Dim& dim = (*input.type.shape)[view_dims_.size()];
    view_dims_.push_back(placeholder != kNowhere ? *placeholders_[placeholder] : dim.value());
  }
  const size_t bytes = byte_count(input.type.dtype, checked_element_count(view_dims_));
  check_tensor_bytes(input.type.dtype, view_dims_);
  wait();  // a device may still be reading the last view
  InputPort& port = inputs_[index];
  port.is_set = false;
  port.datum.release();
  Backend* reader = model_->plan().registers[model_->plan().home(input)].first_device;
  port.datum.tensor.assign(input.type.dtype, view_dims_,
                           workspace_.acquire_staging(port.slot, reader, bytes));
  port.datum.kind = Kind::kTensor;
  port.is_set = true;
  return port.datum.tensor;
}

void Session::check_input(size_t index, const Datum& datum) const {
  const Value& input = input_value(index);
  const Type& type = input.type;
  bool right = datum.kind == type.kind || (datum.kind == Kind::kNone && type.optional);
  if (datum.kind == Kind::kTensor) {
    right = right && fits(datum.tensor, type);
    check_runtime(datum.tensor, "input", input.name);
  }
  for (const Tensor& item : datum.items) {
    right = right && item.dtype() == type.dtype;
    check_runtime(item, "input", input.name);
  }
  if (!right) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "input '{}': expected {}, got {}", input.name,
         to_string(type), to_string(datum));
  }
}

/// A view of an output that comes back as an input, as a recurrent state does, takes a share in
/// that output's buffer. The next run then writes elsewhere.
void Session::protect_from_reuse(Tensor& input) {
  const auto starts_before = [](const Tensor* first, const Tensor* second) {
    return std::less<>()(first->data(), second->data());
  };
  if (results_by_address_.empty()) {
    for (const OutputPort& port : outputs_) {
      results_by_address_.insert(results_by_address_.end(), {&port.datum.tensor, &port.host_copy});
    }
    std::sort(results_by_address_.begin(), results_by_address_.end(), starts_before);
  }
  const auto after = std::upper_bound(results_by_address_.begin(), results_by_address_.end(),
                                      &input, starts_before);
  if (after == results_by_address_.begin()) {
    return;
  }
  const Tensor& output = **std::prev(after);
  if (output.data() != nullptr && output.buffer() != input.buffer() &&
      std::less<>()(input.data(), output.data() + output.bytes())) {
    input = {input.dtype(), input.dims(),
             borrow_host(input.data(), input.bytes(), output.buffer())};
  }
}

void Session::set_input(size_t index, const Datum& datum) {
  check_input(index, datum);
  InputPort& port = inputs_[index];
  port.is_set = false;
  try {
    port.datum = datum;
    protect_from_reuse(port.datum.tensor);
  } catch (...) {
    port.datum.release();  // it may be half the old value and half the new
    throw;
  }
  port.is_set = true;
  const std::vector<size_t>& axes = model_->placeholders_of(index);
  for (size_t axis = 0; datum.kind == Kind::kTensor && axis < axes.size(); ++axis) {
    if (axes[axis] != kNowhere) {
      placeholders_[axes[axis]] = datum.tensor.dims()[axis];
    }
  }
}

void Session::check_inputs_agree() {
  first_sightings_.assign(placeholders_.size(), {kNowhere, 0});
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const InputPort& port = inputs_[index];
    const Value& input = input_value(index);
    if (!port.is_set && !input.type.optional) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "input '{}' ({}) is not set", input.name,
           to_string(input.type));
    }
    const std::vector<size_t>& axes = model_->placeholders_of(index);
    for (size_t axis = 0; port.datum.kind == Kind::kTensor && axis < axes.size(); ++axis) {
      if (axes[axis] == kNowhere) {
        continue;
      }
      auto& [first_input, first_axis] = first_sightings_[axes[axis]];
      if (first_input == kNowhere) {
        first_input = index;
        first_axis = axis;
      }
      const int64_t expected = inputs_[first_input].datum.tensor.dims()[first_axis];
      if (port.datum.tensor.dims()[axis] != expected) {
        fail(TENON_ERROR_INVALID_ARGUMENT,
             "input '{}': expected {} with {} = {} as in input '{}', got {} (if they may differ, "
             "set model.dim_names = false)",
             input.name, to_string(input.type), model_->placeholders()[axes[axis]], expected,
             input_value(first_input).name, to_string(port.datum));
      }
    }
  }
}

}  // namespace tenon
