// Running a model. Include tenon/tenon.hpp.
#pragma once

#include <exception>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tenon/api/model.hpp"
#include "tenon/api/value.hpp"

namespace tenon {
inline namespace api {

/// Receives the end of an asynchronous run on that run's thread, with null or its tenon::Error. It
/// may use the session, or destroy it. What it throws is dropped.
using DoneFunction = std::function<void(const std::exception_ptr& failure)>;

/// A cheap context for running one model. An input stays set for later runs.
class Session {
 public:
  explicit Session(Model model)
      : model_(std::move(model)),
        handle_(handles::call<tenon_session*>(tenon_session_create, model_.raw()), {model_.log()}) {
  }

  const Model& model() const { return model_; }

  /// Hands over a value, whose memory the session then shares. Its shape sets the placeholders.
  void set_input(PortKey key, const Value& value) {
    handles::check(tenon_session_set_input(raw(), model_.input_index(key), value.raw()));
  }
  void set_placeholder(const std::string& name, int64_t size) {
    handles::check(tenon_session_set_placeholder(raw(), name.c_str(), size));
  }
  /// The session's own memory for an input whose placeholders are set, to be filled. It is valid
  /// until that input is viewed or set again.
  TensorView input_view(PortKey key) {
    return handles::call<tenon_tensor>(tenon_session_input_view, raw(), model_.input_index(key));
  }

  /// Makes later runs put an output into this tensor, which must have the result's shape.
  void set_output(PortKey key, const Value& value) {
    handles::check(tenon_session_set_output(raw(), model_.output_index(key), value.raw()));
  }
  void unset_output(PortKey key) {
    handles::check(tenon_session_set_output(raw(), model_.output_index(key), nullptr));
  }

  /// Computes the outputs with these indices, or all of them.
  void run(std::span<const size_t> outputs = {}) {
    handles::check(tenon_session_run(raw(), outputs.data(), outputs.size()));
  }
  /// `run({"logits", "boxes"})`
  void run(std::initializer_list<PortKey> outputs) {
    std::vector<size_t> indices;
    indices.reserve(outputs.size());
    for (const PortKey key : outputs) {
      indices.push_back(model_.output_index(key));
    }
    run(indices);
  }
  /// Does the host's part of a run, and leaves the rest running on the device until `wait`.
  void submit(std::span<const size_t> outputs = {}) {
    handles::check(tenon_session_submit(raw(), outputs.data(), outputs.size(), nullptr, nullptr));
  }
  /// The same, between the waits and the signals that `sync` gives to a backend.
  void submit(const std::string& backend, const NativeStruct auto& sync,
              std::span<const size_t> outputs = {}) {
    handles::check(
        tenon_session_submit(raw(), outputs.data(), outputs.size(), backend.c_str(), &sync));
  }
  /// A whole run on a thread of its own. Until it ends, only `cancel` and `wait` may be called.
  void run_async(std::span<const size_t> outputs = {}) {
    handles::check(
        tenon_session_run_async(raw(), outputs.data(), outputs.size(), nullptr, nullptr));
  }
  /// The same, but its error goes to `done` in place of `wait`.
  void run_async(DoneFunction done, std::span<const size_t> outputs = {}) {
    auto kept = std::make_unique<DoneFunction>(std::move(done));
    handles::check(
        tenon_session_run_async(raw(), outputs.data(), outputs.size(), forward_done, kept.get()));
    static_cast<void>(kept.release());  // forward_done has it now
  }
  /// Completes the submitted and asynchronous runs, and throws their errors.
  void wait() { handles::check(tenon_session_wait(raw())); }
  /// Makes the run in progress throw TENON_ERROR_CANCELLED. Any thread may call it.
  void cancel() { tenon_session_cancel(raw()); }
  /// Gives back the memory that the session keeps for later runs. Its inputs and outputs stay.
  void trim() { handles::check(tenon_session_trim(raw())); }

  /// An output's elements on the host, to read until the next run.
  TensorView output_view(PortKey key) {
    return handles::call<tenon_tensor>(tenon_session_output_view, raw(), model_.output_index(key));
  }
  /// An output where it was computed, with no copy. It outlives later runs and the session, and can
  /// be an input of any session of the same runtime.
  Value output(PortKey key) {
    return Value(handles::call<tenon_value*>(tenon_session_output, raw(), model_.output_index(key)),
                 model_.log());
  }

  void set_profiling(bool enabled) {
    handles::check(tenon_session_set_profiling(raw(), enabled ? 1 : 0));
  }
  /// Each kernel's turn in the last run. The strings are valid until the next run.
  std::vector<tenon_timing> timings() const {
    return handles::records<tenon_session>(raw(), tenon_session_timing_count(raw()),
                                           tenon_session_timing);
  }
  tenon_counters counters() const {
    tenon_counters counters{};
    counters.size = sizeof(counters);
    handles::check(tenon_session_counters(raw(), &counters));
    return counters;
  }

  tenon_session* raw() const { return handle_.get(); }

 private:
  static void TENON_CALL forward_done(void* user, tenon_error* error) {
    const std::unique_ptr<DoneFunction> done(static_cast<DoneFunction*>(user));
    std::exception_ptr failure;
    try {
      handles::check(error);
    } catch (...) {
      failure = std::current_exception();
    }
    try {
      (*done)(failure);
    } catch (...) {
      // An exception cannot cross the C API, and this thread has no caller to receive it.
    }
  }

  Model model_;
  handles::Unique<tenon_session, tenon_session_destroy> handle_;
};

}  // namespace api
}  // namespace tenon
