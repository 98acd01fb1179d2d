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

void Session::check_index(size_t index, size_t count, const char* port) {
  if (index >= count) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "there is no {} {}: the model has {}", port, index, count);
  }
}

void Session::check_runtime(const Tensor& tensor, const char* port, std::string_view name) const {
  if (tensor.device() != nullptr && !tensor.device()->belongs_to(model_->runtime().context())) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} '{}': the value lies on a device of another runtime",
         port, name);
  }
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

}  // namespace tenon
