#include "core/model/session.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "core/graph/interruption.hpp"
#include "sdk/support/memory.hpp"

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
      outputs_(model_->outputs().size()) {
  results_by_address_.reserve(2 * outputs_.size());
}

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
         to_string(type), describe_datum(datum));
  }
}

void Session::check_runtime(const Tensor& tensor, const char* port, std::string_view name) const {
  if (tensor.device() != nullptr && !tensor.device()->belongs_to(model_->runtime().context())) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} '{}': the value lies on a device of another runtime",
         port, name);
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
         to_string(type), describe_datum(*target));
  }
  check_runtime(target->tensor, "output", name);
  outputs_[index].target = target->tensor;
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

void Session::run(std::span<const size_t> outputs) {
  try {
    submit(outputs);
  } catch (...) {
    // The first error is the one to report, but no queued work may outlast the run.
    destroy_error(guarded([this] { wait(); }));
    throw;
  }
  wait();
}

void Session::synchronise(const std::string& backend, const void* sync) {
  const std::shared_ptr<Backend> device = model_->runtime().start_backend(backend);
  const tenon_interop& interop = interop_of(device.get());
  check(interop.synchronise(device->instance(), workspace_.lane(*device).stream(), sync));
}

void Session::submit(std::span<const size_t> outputs) {
  bool has_begun = false;
  try {
    select(outputs);
    check_inputs_agree();
    has_begun = true;
    compute();
    is_pending_ = true;
    workspace_.flush();
    frame_.release_ports();
  } catch (...) {
    // The application counts on its signals, and may not yet have given those that are awaited.
    is_pending_ = true;
    destroy_error(guarded([this] { workspace_.flush(); }));
    if (has_begun) {
      frame_.release_all();
      forget_outputs();
    }
    throw;
  }
}

void Session::compute() {
  const LimitScope scope(model_->limits());
  const InterruptionScope interruption([this] { workspace_.throw_if_cancelled(); });
  const auto is_undelivered = [](const OutputPort& port) { return port.destination.has_value(); };
  if (std::any_of(outputs_.begin(), outputs_.end(), is_undelivered)) {
    wait();
  }
  forget_outputs();
  workspace_.begin_run();
  for (size_t index = 0; index < inputs_.size(); ++index) {
    frame_.input(index) = inputs_[index].datum;
  }
  offer_targets();
  frame_.run(needed_steps_);
  // Every result is safe before any target, which may also be an input, is written.
  for (const auto pass : {&Session::collect, &Session::deliver}) {
    for (size_t index = 0; index < outputs_.size(); ++index) {
      if (is_selected(index)) {
        (this->*pass)(index);
      }
    }
  }
}

void Session::wait() {
  if (!std::exchange(is_pending_, false)) {
    return;
  }
  try {
    workspace_.finish();
  } catch (...) {
    forget_outputs();
    throw;
  }
  for (OutputPort& port : outputs_) {
    if (const std::optional<Tensor> destination = std::exchange(port.destination, {})) {
      workspace_.copy(port.host_copy, *destination);
    }
  }
}

void Session::trim() {
  wait();
  workspace_.finish();
  frame_.trim();
  for (OutputPort& port : outputs_) {
    port.host_slot = port.device_slot = port.staging_slot = {};
  }
  uint64_t view_bytes = 0;
  for (InputPort& port : inputs_) {
    for (std::shared_ptr<Buffer>& buffer : port.slot.buffers) {
      if (buffer.use_count() == 1) {
        buffer.reset();  // the input has been set to something else since
      }
      view_bytes += buffer ? buffer->capacity : 0;
    }
  }
  workspace_.trim(view_bytes);
  return_free_memory();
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
         model_->outputs()[index].name, describe_datum(port.datum), describe_datum(*port.target));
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
         model_->outputs()[index].name, describe_datum(datum));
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
