// A context in which to run a model: its inputs, its outputs and the memory between them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/model/model.hpp"
#include "core/plan/frame.hpp"

namespace tenon {

class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);

  void set_placeholder(std::string_view name, int64_t size);
  /// Sets the input to the session's own memory, in the shape that the placeholders give it.
  const Tensor& input_view(size_t index);
  void set_input(size_t index, const Datum& datum);

  /// Null gives the output back to the session.
  void set_output(size_t index, const Datum* target);

  /// Computes these outputs, or all of them if none is listed.
  void run(std::span<const size_t> outputs);
  /// Makes the next `submit` wait for and signal the application's objects on a backend's device.
  void synchronise(const std::string& backend, const void* sync);
  /// The host's part of a run. Devices may work on until `wait`.
  void submit(std::span<const size_t> outputs);
  void wait();
  /// Gives back all memory but that of the inputs and outputs.
  void trim();

  const Datum& output(size_t index);
  const Tensor& output_view(size_t index);

  Workspace& workspace() { return workspace_; }
  const Workspace& workspace() const { return workspace_; }

 private:
  struct InputPort {
    bool is_set = false;
    Datum datum;
    /// For its view.
    Slot slot;
  };

  struct OutputPort {
    /// Whether it is in the selection.
    bool is_listed = false;
    bool is_set = false;
    Datum datum;
    /// For a result that the run only passed on, on the host and on a device.
    Slot host_slot;
    Slot device_slot;
    /// The caller's place for the result.
    std::optional<Tensor> target;
    /// A result that is on a device, once it has been fetched.
    Tensor host_copy;
    Slot staging_slot;
    /// What was viewed after one run is fetched along with the next.
    bool was_viewed = false;
    /// Where `wait` puts `host_copy`.
    std::optional<Tensor> destination;
  };

  static void check_index(size_t index, size_t count, const char* port);
  void check_runtime(const Tensor& tensor, const char* port, std::string_view name) const;
  void compute();

  const Value& input_value(size_t index) const;
  void check_input(size_t index, const Datum& datum) const;
  void protect_from_reuse(Tensor& input);
  void check_inputs_agree();

  void select(std::span<const size_t> outputs);
  bool is_selected(size_t index) const;
  void offer_targets();
  bool overlaps_a_view(const Tensor& target) const;
  bool repeats_another_output(size_t index) const;
  void collect(size_t index);
  void deliver(size_t index);
  void fetch(OutputPort& port);
  void forget_outputs();

  // In this order, since bindings must go before streams, and streams before programs' owner.
  std::shared_ptr<const Model> model_;
  Workspace workspace_;
  Frame frame_;

  std::vector<std::optional<int64_t>> placeholders_;
  /// For each placeholder, the input and axis where the last check first met it.
  std::vector<std::pair<size_t, size_t>> first_sightings_;
  std::vector<InputPort> inputs_;
  std::vector<OutputPort> outputs_;
  /// The outputs' tensors and their copies; empty from when one changes until it is needed.
  std::vector<const Tensor*> results_by_address_;
  /// Whether a device may still be working.
  bool is_pending_ = false;
  std::vector<size_t> selection_;
  std::vector<bool> needed_steps_;
  Ints view_dims_;
};

}  // namespace tenon
