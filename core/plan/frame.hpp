// One session's state for one plan.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "core/plan/plan.hpp"
#include "core/plan/workspace.hpp"

namespace tenon {

/// Adds a tensor's shape, and perhaps its elements, to the key of a cache.
void append_to_key(Ints& key, const Tensor& tensor, bool with_elements);

/// A stage at one set of shapes.
struct BoundStage {
  /// The shapes, and the elements of shape operands, that it was bound to.
  Ints key;
  /// The results of shape arithmetic, for the binding step's `writes`.
  std::vector<Tensor> results;
  /// For the steps that follow the binding step, in order.
  std::vector<std::unique_ptr<StepBinding>> bindings;
  /// An estimate of all these, since a loop can fill the cache of every stage.
  MemoryCharge charge = {};
};

class Frame {
 public:
  /// What a step keeps between runs.
  struct StepState {
    /// Most recently used first.
    std::list<BoundStage> bound;
    std::vector<std::unique_ptr<Frame>> bodies;
  };

  Frame(const Plan& plan, Workspace& workspace);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  Datum& input(size_t index) { return (*this)[plan_.home(*plan_.graph->inputs()[index])]; }
  Datum& output(size_t index) { return (*this)[plan_.home(*plan_.graph->outputs()[index].value)]; }
  /// Makes an input of a body stand for a register of the frame around it, before the first run.
  void capture(size_t index, Datum& outer);
  /// An output, after which this frame may no longer have it.
  Datum take_output(size_t index);
  /// Lets the step that makes an output write straight to this tensor, if it lies in the right
  /// memory and has the right shape. It holds until the ports are released.
  void offer_target(size_t output, const Tensor& target);
  /// Runs the steps that `needed` marks, or all if it is empty.
  void run(const std::vector<bool>& needed = {});
  /// Lets go of the inputs and outputs, so that their buffers can serve again.
  void release_ports();
  /// Lets go of everything that a run has left, however it ended.
  void release_all();
  /// Between runs, drops its buffers, its bindings, the frames of its bodies and idle programs.
  void trim();

  // The rest is for steps.
  const Plan& plan() const { return plan_; }
  Workspace& workspace() const { return workspace_; }
  Datum& operator[](size_t index) { return *places_[index]; }
  bool is_captured(size_t index) const { return places_[index] != &registers_[index]; }
  const std::string& name(size_t index) const { return plan_.registers[index].value->name; }
  StepState& state(const Step& step) { return states_[step.index]; }
  /// Gives a register its target, or a tensor from its slot.
  Tensor& allocate(size_t index, std::span<const int64_t> dims);
  /// What is known of a value while its stage is being bound.
  Fact& fact(const Value& value) { return facts_[plan_.home(value)]; }
  /// The binding step whose stage the facts describe, or kNowhere.
  size_t& inferred_stage() { return inferred_stage_; }
  /// Room in which to build a stage's key.
  Ints& key() { return key_; }

 private:
  void release(size_t index);

  const Plan& plan_;
  Workspace& workspace_;
  std::vector<Datum> registers_;
  /// Each register itself or, for a capture, the outer one, which this frame only reads.
  std::vector<Datum*> places_;
  std::vector<Fact> facts_;
  size_t inferred_stage_ = kNowhere;
  std::vector<Slot> slots_;
  std::vector<std::pair<size_t, const Tensor*>> targets_;  // by register
  std::vector<StepState> states_;
  Ints key_;
};

}  // namespace tenon
