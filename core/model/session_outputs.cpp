// How a session's results reach the caller.
#include <algorithm>
#include <utility>

#include "core/model/session.hpp"

namespace tenon {

void Session::set_output(size_t index, const Datum* target) {
  check_index(index, outputs_.size(), "output");
  if (target == nullptr) {
    outputs_[index].target.reset();
    return;
  }
  const char* name = model_->outputs()[index].name;
  const Type& type = model_->graph().outputs()[index].value->type;
  if (target->kind != Kind::kTensor || type.kind != Kind::kTensor || !fits(target->tensor, type)) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "output '{}' is {}, and cannot be put into {}", name,
         to_string(type), to_string(*target));
  }
  check_runtime(target->tensor, "output", name);
  outputs_[index].target = target->tensor;
}

void Session::select(std::span<const size_t> outputs) {
  if (std::equal(outputs.begin(), outputs.end(), selection_.begin(), selection_.end())) {
    return;
  }
  for (const size_t index : outputs) {
    check_index(index, outputs_.size(), "output");
  }
  selection_.reserve(outputs.size());  // so that both change, or neither
  needed_steps_ = outputs.empty() ? std::vector<bool>() : steps_needed(model_->plan(), outputs);
  selection_.assign(outputs.begin(), outputs.end());
  for (OutputPort& port : outputs_) {
    port.is_listed = false;
  }
  for (const size_t index : outputs) {
    outputs_[index].is_listed = true;
  }
}

bool Session::is_selected(size_t index) const {
  return selection_.empty() || outputs_[index].is_listed;
}

void Session::forget_outputs() {
  results_by_address_.clear();
  for (OutputPort& port : outputs_) {
    port.is_set = false;
    port.datum.release();
    port.host_copy.release();
    port.destination.reset();
  }
}

void Session::offer_targets() {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const std::optional<Tensor>& target = outputs_[index].target;
    if (!target || !is_selected(index)) {
      continue;
    }
    const auto overlaps = [&target](const Tensor& other) { return overlap(*target, other); };
    for (size_t other = 0; other < index; ++other) {
      if (is_selected(other) && overlaps(outputs_[other].target.value_or(Tensor()))) {
        fail(TENON_ERROR_INVALID_ARGUMENT, "outputs '{}' and '{}' are set to the same memory",
             model_->outputs()[other].name, model_->outputs()[index].name);
      }
    }
    const auto reads_it = [&overlaps](const InputPort& input) {
      const std::vector<Tensor>& items = input.datum.items;
      return overlaps(input.datum.tensor) || std::any_of(items.begin(), items.end(), overlaps);
    };
    if (std::none_of(inputs_.begin(), inputs_.end(), reads_it)) {
      frame_.offer_target(index, *target);
    }
  }
}

bool Session::overlaps_a_view(const Tensor& target) const {
  return std::any_of(inputs_.begin(), inputs_.end(), [&target](const InputPort& input) {
    const auto& views = input.slot.buffers;
    return overlap(target, input.datum.tensor) &&
           std::find(views.begin(), views.end(), input.datum.tensor.buffer()) != views.end();
  });
}

/// Rewrites can make two outputs one value. Its memory goes to one with a target, or to the first.
bool Session::repeats_another_output(size_t index) const {
  const Plan& plan = model_->plan();
  const auto [first, end] =
      plan.outputs_by_home.equal_range(plan.home(*plan.graph->outputs()[index].value));
  return !outputs_[index].target && std::any_of(first, end, [&](const auto& entry) {
    const size_t other = entry.second;
    return (other < index || outputs_[other].target) && is_selected(other);
  });
}

void Session::collect(size_t index) {
  const Plan& plan = model_->plan();
  const Datum& result = frame_.output(index);
  OutputPort& port = outputs_[index];
  port.datum = result;
  port.is_set = true;
  const bool repeats = repeats_another_output(index);
  // What no step made for itself may be the caller's own input, or one of the model's constants.
  if (plan.registers[plan.home(*plan.graph->outputs()[index].value)].slot != kNowhere && !repeats) {
    return;
  }
  const auto overwrites_it = [&result](const OutputPort& other) {
    return other.target && overlap(*other.target, result.tensor);
  };
  const Tensor& shared = result.tensor;
  Backend* device = shared.device();
  if (result.kind == Kind::kTensor &&
      (device == nullptr || repeats ||
       std::any_of(outputs_.begin(), outputs_.end(), overwrites_it))) {
    Slot& slot = device == nullptr ? port.host_slot : port.device_slot;
    if (slot.buffers.front() && slot.buffers.front()->device != device) {
      slot = {};
    }
    port.datum.tensor.assign(shared.dtype(), shared.dims(),
                             workspace_.acquire(slot, device, shared.bytes()));
    workspace_.copy(shared, port.datum.tensor);
  }
  for (Tensor& item : port.datum.items) {
    const Tensor shared_item = std::exchange(item, Tensor(item.dtype(), item.dims()));
    workspace_.copy(shared_item, item);
  }
}

void Session::deliver(size_t index) {
  OutputPort& port = outputs_[index];
  const Tensor& result = port.datum.tensor;
  const bool will_be_viewed = std::exchange(port.was_viewed, false);
  if (port.target && (port.datum.kind != Kind::kTensor || result.dims() != port.target->dims())) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "output '{}' is {}, and cannot be put into {}",
         model_->outputs()[index].name, to_string(port.datum), to_string(*port.target));
  }
  if (port.target && result.buffer() != port.target->buffer()) {
    if (result.device() != nullptr && port.target->device() == nullptr) {
      fetch(port);
      port.destination = port.target;
    } else if (overlaps_a_view(*port.target)) {  // which a device has yet to read
      port.host_copy = result;
      port.destination = port.target;
    } else {
      workspace_.copy(result, *port.target);
    }
    port.datum = *port.target;
  }
  if (will_be_viewed && result.device() != nullptr && result.device()->interop() != nullptr) {
    fetch(port);
  }
}

/// The copy is complete after the next `flush` and `wait`.
void Session::fetch(OutputPort& port) {
  results_by_address_.clear();
  const Tensor& result = port.datum.tensor;
  port.host_copy.assign(
      result.dtype(), result.dims(),
      workspace_.acquire_staging(port.staging_slot, result.device(), result.bytes()));
  workspace_.copy(result, port.host_copy);
}

const Datum& Session::output(size_t index) {
  check_index(index, outputs_.size(), "output");
  if (outputs_[index].destination) {
    wait();
  }
  if (!outputs_[index].is_set) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "output '{}' has not been computed",
         model_->outputs()[index].name);
  }
  return outputs_[index].datum;
}

const Tensor& Session::output_view(size_t index) {
  const LimitScope scope(model_->limits());
  const Datum& datum = output(index);
  if (datum.kind != Kind::kTensor) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "output '{}' is {}, not a tensor",
         model_->outputs()[index].name, to_string(datum));
  }
  OutputPort& port = outputs_[index];
  const bool is_on_device = datum.tensor.device() != nullptr;
  if (is_on_device && !port.host_copy.buffer()) {
    try {
      fetch(port);
      is_pending_ = true;
      workspace_.flush();
    } catch (...) {
      port.host_copy.release();
      throw;
    }
  }
  wait();
  port.was_viewed = true;
  return is_on_device ? port.host_copy : datum.tensor;
}

}  // namespace tenon
