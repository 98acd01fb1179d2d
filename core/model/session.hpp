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

  /// Computes these outputs, or all of them if none is listed.
  void run(std::span<const size_t> outputs);
  const Datum& output(size_t index) const;
  const Tensor& output_view(size_t index);

  Workspace& workspace() { return workspace_; }
  const Workspace& workspace() const { return workspace_; }

 private:
  struct Port {
    bool is_set = false;
    Datum datum;
    /// For an input's view, or an output's copy.
    Slot slot;
    /// An output that is on a device, once it has been viewed.
    Tensor host_copy;
  };

  const Value& input_value(size_t index) const;
  void check_input(size_t index, const Datum& datum) const;
  void protect_from_reuse(Tensor& input) const;
  void check_inputs_agree();
  void select(std::span<const size_t> outputs);
  void collect(size_t index);
  void copy_to_host(const Tensor& from, Slot& slot, Tensor& to);

  // In this order, since bindings must go before streams, and streams before programs' owner.
  std::shared_ptr<const Model> model_;
  Workspace workspace_;
  Frame frame_;

  std::vector<std::optional<int64_t>> placeholders_;
  /// For each placeholder, the input and axis where the last check first met it.
  std::vector<std::pair<size_t, size_t>> first_sightings_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<size_t> selection_;
  std::vector<bool> needed_steps_;
  Ints view_dims_;
};

}  // namespace tenon
