// A graph made ready to run: a list of steps over numbered registers. It is immutable, and all
// that changes during a run is in a Frame.
//
// Steps come in stages. A stage opens with the step that binds it: works out its shapes, does its
// shape arithmetic and lets backends prepare. A size that only a run reveals ends the stage.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/graph/operator.hpp"
#include "core/runtime/backend.hpp"

namespace tenon {

class Frame;

/// Where shape arithmetic and control flow are said to run.
inline constexpr const char* kHostName = "host";
inline constexpr size_t kNowhere = SIZE_MAX;

/// What all the plans of one model are made with.
struct PlanOptions {
  const OperatorSet& operators;
  std::vector<BackendChoice> backends;
  std::map<std::string, int64_t> hints = {};
  size_t shape_cache = 1;
  size_t min_island_nodes = 0;
  bool check_buffers = false;
};

/// Holds one value in one memory.
struct Register {
  const Value* value;
  /// Null for the host; empty when only the run will tell, as for an input or a loop's result.
  std::optional<Backend*> memory = std::nullopt;
  /// Where its buffer comes from; kNowhere if it is given one.
  size_t slot = kNowhere;
  /// Kept from one iteration of a body to the next.
  bool invariant = false;
  /// The first device to which a transfer copies it.
  Backend* first_device = nullptr;
};

struct SlotLayout {
  Backend* memory;
  /// Enough for each of its registers.
  Dim bytes;
  std::vector<size_t> registers;
};

/// What a step has prepared for one set of shapes.
struct StepBinding {
  virtual ~StepBinding() = default;
};

struct Plan;

class Step {
 public:
  enum class Kind { kShapes, kPartition, kControl, kTransfer };

  Step(Kind step_kind, std::string backend_name);
  virtual ~Step();

  /// Called when the frame's facts hold the concrete shapes of the stage.
  virtual std::unique_ptr<StepBinding> bind(Frame& /*frame*/) const { return nullptr; }
  virtual void run(Frame& frame, StepBinding* binding) const = 0;
  /// Drops what it has compiled for shapes that no session is bound to.
  virtual void trim() const {}

  Kind kind;
  std::string backend;
  std::vector<const Node*> nodes;
  std::vector<Plan> bodies;
  // Registers. Those in `releases` are not needed after this step.
  std::vector<size_t> reads;
  std::vector<size_t> writes;
  std::vector<size_t> releases;
  /// Its own place in the plan, and that of the step that binds it (kNowhere if none needs to).
  size_t index = 0;
  size_t binder = kNowhere;
};

struct Plan {
  /// The register in which a value is first held.
  size_t home(const Value& value) const { return homes[value.id]; }
  /// Why the backends preferred to a node's own declined it.
  const std::string& reason(const Node& node) const { return reasons[node.output()->id]; }

  const Graph* graph = nullptr;
  std::vector<Register> registers;
  std::vector<SlotLayout> slots;
  std::vector<std::unique_ptr<Step>> steps;
  /// Constants that steps read from registers, as they would any tensor.
  std::vector<std::pair<size_t, Tensor>> constants;
  /// From a register to the outputs of the graph that it holds, in their order.
  std::multimap<size_t, size_t> outputs_by_home;
  /// For the weights on devices, which backends allocate by themselves.
  MemoryCharge device_weights;
  // By value id.
  std::vector<size_t> homes;
  std::vector<std::string> reasons;
  bool check_buffers = false;
};

/// Thrown when a backend fails to compile what it claimed.
class CompileError : public Error {
 public:
  CompileError(const Error& cause, std::string backend)
      : Error(cause.code(), "backend " + backend + " failed to compile: " + cause.what()),
        backend_(std::move(backend)) {}

  const std::string& backend() const { return backend_; }

 private:
  std::string backend_;
};

/// Places, schedules and compiles an inferred graph and its bodies. Nodes are decomposed where that
/// helps, and large constants are dropped once they are packed. `options` must outlive the plan.
Plan make_plan(Graph& graph, const PlanOptions& options);

/// Whether a tensor has the element type, the rank and the constant sizes of a type.
bool fits(const Tensor& tensor, const Type& type);

/// Which steps these outputs of the graph need.
std::vector<bool> steps_needed(const Plan& plan, std::span<const size_t> outputs);

}  // namespace tenon
