#include "core/model/session.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace tenon {
namespace {

uint64_t fresh_seed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

void check_index(size_t index, size_t count, const char* what) {
  if (index >= count) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "there is no {} {}: the model has {}", what, index, count);
  }
}

std::string describe_datum(const Datum& datum) {
  if (datum.kind == Kind::kTensor) {
    return fmt::format("{}{}", name_of(datum.tensor.dtype()), to_string(datum.tensor.dims()));
  }
  if (datum.kind == Kind::kNone) {
    return "nothing";
  }
  return datum.items.empty() ? "an empty sequence"
                             : fmt::format("a sequence of {}", name_of(datum.items[0].dtype()));
}

}  // namespace

Session::Session(std::shared_ptr<const Model> model)
    : model_(std::move(model)),
      workspace_(model_->seed() != 0 ? model_->seed() : fresh_seed()),
      frame_(model_->plan(), workspace_),
      placeholders_(model_->placeholders().size()),
      inputs_(model_->inputs().size()),
      outputs_(model_->outputs().size()) {}

const Value& Session::input_value(size_t index) const {
  check_index(index, inputs_.size(), "input");
  return *model_->graph().inputs()[index];
}

void Session::set_placeholder(std::string_view name, int64_t size) {
  const size_t index = find_name(model_->placeholders(), name, "placeholder");
  if (size < 0) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "placeholder '{}' cannot be {}", name, size);
  }
  placeholders_[index] = size;
}

const Tensor& Session::input_view(size_t index) {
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
  Port& port = inputs_[index];
  port.is_set = false;
  port.datum.release();
  port.datum.tensor.assign(input.type.dtype, view_dims_,
                           workspace_.acquire(port.slot, nullptr, bytes));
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
  }
  for (const Tensor& item : datum.items) {
    right = right && item.dtype() == type.dtype;
  }
  if (!right) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "input '{}': expected {}, got {}", input.name,
         to_string(type), describe_datum(datum));
  }
}

/// A view of an output that comes back as an input, as a recurrent state does, takes a share in
/// that output's buffer. The next run then writes elsewhere.
void Session::protect_from_reuse(Tensor& input) const {
  const auto address = reinterpret_cast<uintptr_t>(input.data());
  for (const Port& port : outputs_) {
    for (const Tensor* output : {&port.datum.tensor, &port.host_copy}) {
      if (output->data() != nullptr && output->buffer() != input.buffer() &&
          address - reinterpret_cast<uintptr_t>(output->data()) < output->bytes()) {
        input = {input.dtype(), input.dims(),
                 borrow_host(input.data(), input.bytes(), output->buffer())};
        return;
      }
    }
  }
}

void Session::set_input(size_t index, const Datum& datum) {
  check_input(index, datum);
  inputs_[index].datum = datum;
  protect_from_reuse(inputs_[index].datum.tensor);
  inputs_[index].is_set = true;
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
    const Port& port = inputs_[index];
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
             input_value(first_input).name, describe_datum(port.datum));
      }
    }
  }
}

void Session::select(std::span<const size_t> outputs) {
  if (std::equal(outputs.begin(), outputs.end(), selection_.begin(), selection_.end())) {
    return;
  }
  for (const size_t index : outputs) {
    check_index(index, outputs_.size(), "output");
  }
  needed_steps_ = outputs.empty() ? std::vector<bool>() : steps_needed(model_->plan(), outputs);
  selection_.assign(outputs.begin(), outputs.end());
}

void Session::run(std::span<const size_t> outputs) {
  select(outputs);
  check_inputs_agree();
  for (Port& port : outputs_) {
    port.is_set = false;
    port.datum.release();
    port.host_copy.release();
  }
  workspace_.begin_run();
  try {
    for (size_t index = 0; index < inputs_.size(); ++index) {
      frame_.input(index) = inputs_[index].datum;
    }
    frame_.run(needed_steps_);
    workspace_.finish();
    for (size_t index = 0; index < outputs_.size(); ++index) {
      if (outputs.empty() || std::find(outputs.begin(), outputs.end(), index) != outputs.end()) {
        collect(index);
      }
    }
    frame_.release_ports();
  } catch (...) {
    // The first error is the one to report, but no queued work may outlast the run.
    destroy_error(guarded([this] { workspace_.finish(); }));
    frame_.release_all();
    throw;
  }
}

void Session::copy_to_host(const Tensor& from, Slot& slot, Tensor& to) {
  to.assign(from.dtype(), from.dims(), workspace_.acquire(slot, nullptr, from.bytes()));
  try {
    workspace_.copy(from, to);
  } catch (...) {
    to.release();
    throw;
  }
}

void Session::collect(size_t index) {
  const Plan& plan = model_->plan();
  const Datum& result = frame_.output(index);
  Port& port = outputs_[index];
  port.datum = result;
  // What no step made for itself may be the caller's own input, or one of the model's constants.
  if (plan.registers[plan.home(*plan.graph->outputs()[index].value)].slot == kNowhere) {
    if (result.kind == Kind::kTensor && result.tensor.device() == nullptr) {
      copy_to_host(result.tensor, port.slot, port.datum.tensor);
    }
    for (Tensor& item : port.datum.items) {
      const Tensor shared = std::exchange(item, Tensor(item.dtype(), item.dims()));
      workspace_.copy(shared, item);
    }
  }
  port.is_set = true;
}

const Datum& Session::output(size_t index) const {
  check_index(index, outputs_.size(), "output");
  if (!outputs_[index].is_set) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "output '{}' has not been computed",
         model_->outputs()[index].name);
  }
  return outputs_[index].datum;
}

const Tensor& Session::output_view(size_t index) {
  const Datum& datum = output(index);
  if (datum.kind != Kind::kTensor) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "output '{}' is {}, not a tensor",
         model_->outputs()[index].name, describe_datum(datum));
  }
  if (datum.tensor.device() == nullptr) {
    return datum.tensor;
  }
  Port& port = outputs_[index];
  if (!port.host_copy.buffer()) {
    copy_to_host(datum.tensor, port.slot, port.host_copy);
  }
  return port.host_copy;
}

}  // namespace tenon
