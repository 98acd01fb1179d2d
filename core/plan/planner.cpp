// Turns a schedule into steps: gives values their registers, and adds the transfers between them.
#include <algorithm>
#include <unordered_set>

#include "core/graph/inference.hpp"
#include "core/plan/memory_plan.hpp"
#include "core/plan/programs.hpp"
#include "core/plan/schedule.hpp"

namespace tenon {
namespace {

class Planner {
 public:
  /// `owner` is the node of which the graph is a body, if it is one.
  Planner(Graph& graph, const Node* owner, const PlanOptions& options)
      : graph_(graph),
        options_(options),
        is_body_(owner != nullptr),
        placement_(graph, is_body_, options) {
    if (owner != nullptr) {
      captures_.insert(graph.inputs().end() - static_cast<ptrdiff_t>(owner->capture_count),
                       graph.inputs().end());
    }
  }

  Plan run() && {
    plan_.graph = &graph_;
    plan_.check_buffers = options_.check_buffers;
    add_homes();
    if (!is_body_) {
      check_tensors();
    }
    std::vector<Stage> stages = schedule(graph_, placement_);
    find_exports(stages);
    for (Stage& stage : stages) {
      add_stage(stage);
    }
    settle_constants();
    plan_memory(plan_);
    return std::move(plan_);
  }

 private:
  void add_home(const Value* value, std::optional<Backend*> memory) {
    if (value != nullptr && plan_.homes[value->id] == kNowhere) {
      plan_.homes[value->id] = plan_.registers.size();
      plan_.registers.push_back({value, memory});
    }
  }

  std::optional<Backend*> memory_of(const Site& site) const {
    if (site.role == Site::Role::kControl) {
      return std::nullopt;
    }
    const bool on_plugin = site.choice != nullptr && site.choice->backend;
    return on_plugin ? site.choice->backend->memory() : nullptr;
  }

  void add_homes() {
    plan_.homes.assign(graph_.values().size(), kNowhere);
    plan_.reasons.resize(graph_.values().size());
    for (const Value* input : graph_.inputs()) {
      add_home(input, std::nullopt);
    }
    // Whatever has no home by the time that it is read is a constant.
    for (const Node& node : graph_.nodes()) {
      plan_.reasons[node.output()->id] = placement_.site(node).reason;
      for (const Value* input : node.inputs) {
        add_home(input, nullptr);
      }
      for (const Value* output : node.outputs) {
        add_home(output, memory_of(placement_.site(node)));
      }
    }
    for (const Output& output : graph_.outputs()) {
      add_home(output.value, nullptr);
      plan_.outputs_by_home.emplace(plan_.home(*output.value), plan_.outputs_by_home.size());
    }
  }

  /// Refuses now what the first bind would. A body may never run, so there it waits for the bind.
  void check_tensors() const {
    for (const Register& place : plan_.registers) {
      try {
        check_tensor_bytes(place.value->type);
      } catch (const Error& error) {
        fail(error.code(), "'{}': {}", place.value->name, error.what());
      }
    }
  }

  /// Whether a step needs the tensor itself. The core's own steps take even shape operands so.
  bool is_read_by_step(const Use& use) const {
    const BackendChoice* choice = placement_.site(*use.node).choice;
    return access_of(use, placement_) == Access::kData || (choice != nullptr && !choice->backend);
  }

  /// Finds the values that leave the step that makes them.
  void find_exports(const std::vector<Stage>& stages) {
    for (const Output& output : graph_.outputs()) {
      exports_.insert(output.value);
    }
    for (const Stage& stage : stages) {
      for (const StageOutline::Key& key : stage.outline.keys) {
        exports_.insert(key.value);
      }
      for (const std::vector<Node*>& group : stage.groups) {
        const std::vector<const Value*> inputs = inputs_of(group);
        exports_.insert(inputs.begin(), inputs.end());
      }
    }
  }

  /// The tensors that a group reads from outside, constants aside.
  std::vector<const Value*> inputs_of(const std::vector<Node*>& group) const {
    std::vector<const Value*> inputs;
    std::unordered_set<const Value*> seen;
    for (Node* node : group) {
      for (size_t index = 0; index < node->inputs.size(); ++index) {
        const Value* input = node->inputs[index];
        if (input != nullptr && !input->constant && is_read_by_step({node, index}) &&
            seen.insert(input).second) {
          inputs.push_back(input);
        }
      }
      seen.insert(node->outputs.begin(), node->outputs.end());
    }
    return inputs;
  }

  /// The register that has the value in that memory, after a transfer if it is new there.
  size_t register_in(const Value* value, std::optional<Backend*> memory) {
    if (value == nullptr) {
      return kNowhere;
    }
    const size_t home = plan_.home(*value);
    if (!memory || plan_.registers[home].memory == memory) {
      return home;
    }
    const auto [copy, is_new] = copies_.emplace(std::pair(home, *memory), plan_.registers.size());
    if (is_new) {
      if (plan_.registers[home].first_device == nullptr) {
        plan_.registers[home].first_device = *memory;
      }
      plan_.registers.push_back({value, memory, kNowhere, captures_.contains(value)});
      std::unique_ptr<Step> transfer = make_transfer_step();
      transfer->reads = {home};
      transfer->writes = {copy->second};
      append(std::move(transfer));
    }
    return copy->second;
  }

  void append(std::unique_ptr<Step> step) {
    step->index = plan_.steps.size();
    step->binder = binder_;
    plan_.steps.push_back(std::move(step));
  }

  void add_stage(Stage& stage) {
    binder_ = kNowhere;
    if (!stage.outline.entries.empty()) {
      add_binder(std::move(stage.outline));
      binder_ = plan_.steps.size() - 1;
    }
    for (const std::vector<Node*>& group : stage.groups) {
      const Site& site = placement_.site(*group.front());
      if (site.choice != nullptr && site.choice->backend) {
        add_partition(group, *site.choice);
      } else {
        add_host_step(*group.front(), site);
      }
    }
  }

  void add_binder(StageOutline outline) {
    std::vector<size_t> reads;
    reads.reserve(outline.keys.size());
    for (const auto& [value, elements] : outline.keys) {
      reads.push_back(elements ? register_in(value, nullptr) : plan_.home(*value));
    }
    std::unique_ptr<Step> step = make_bind_step(std::move(outline), options_);
    step->reads = std::move(reads);
    for (const Node* node : step->nodes) {
      for (const Value* output : node->outputs) {
        if (exports_.contains(output)) {
          step->writes.push_back(plan_.home(*output));
        }
      }
    }
    append(std::move(step));
  }

  void add_partition(const std::vector<Node*>& group, const BackendChoice& choice) {
    std::vector<size_t> reads;
    std::vector<const Value*> inputs = inputs_of(group);
    reads.reserve(inputs.size());
    for (const Value* input : inputs) {
      reads.push_back(register_in(input, choice.backend->memory()));
    }
    std::vector<size_t> writes;
    std::vector<const Value*> outputs;
    for (const Node* node : group) {
      for (const Value* output : node->outputs) {
        if (exports_.contains(output) || node->op->has(kDataDependent)) {
          outputs.push_back(output);
          writes.push_back(plan_.home(*output));
        }
      }
    }
    const auto partition =
        std::make_shared<PartitionView>(std::vector<const Node*>(group.begin(), group.end()),
                                        std::move(inputs), std::move(outputs), options_.hints);
    if (compiles_per_shape(*choice.backend, *partition)) {
      needed_to_compile_.insert(partition->operands().begin(), partition->operands().end());
    }
    for (const Value* operand : partition->operands()) {
      if (operand->constant && choice.backend->memory() != nullptr) {
        plan_.device_weights.add(operand->constant->bytes());
      }
    }
    std::unique_ptr<Step> step = make_partition_step(choice, partition, options_);
    step->reads = std::move(reads);
    step->writes = std::move(writes);
    append(std::move(step));
  }

  void add_host_step(const Node& node, const Site& site) {
    std::unique_ptr<Step> step =
        site.role == Site::Role::kControl
            ? make_control_step(node)
            : make_reference_step(node, site.choice->name, options_.operators);
    for (const Value* input : node.inputs) {
      step->reads.push_back(register_in(input, memory_of(site)));
    }
    for (const Value* output : node.outputs) {
      step->writes.push_back(plan_.home(*output));
    }
    for (const Body& body : node.bodies) {
      step->bodies.push_back(Planner(*body.graph, &node, options_).run());
    }
    append(std::move(step));
  }

  /// Reads into memory the constants that the host needs later and forgets the rest, so that no
  /// run touches the model's file.
  void settle_constants() {
    const auto is_read_by_host = [this](const Use& use) {
      const Site& site = placement_.site(*use.node);
      const bool on_plugin = site.choice != nullptr && site.choice->backend;
      return (!on_plugin && site.role != Site::Role::kCheck) ||
             use.node->op->is_shape_operand(use.input);
    };
    for (Value& value : graph_.values()) {
      if (!value.constant) {
        continue;
      }
      if (value.output_uses > 0 || needed_to_compile_.contains(&value) ||
          std::any_of(value.uses.begin(), value.uses.end(), is_read_by_host)) {
        value.constant = std::make_shared<Constant>(value.constant->load());
        plan_.constants.emplace_back(plan_.home(value), value.constant->load());
      } else {
        const Tensor shape_only(value.constant->dtype(), value.constant->dims(), nullptr);
        value.constant = std::make_shared<Constant>(shape_only);
      }
    }
  }

  Graph& graph_;
  const PlanOptions& options_;
  bool is_body_;
  Placement placement_;
  Plan plan_;
  std::unordered_set<const Value*> captures_;
  std::unordered_set<const Value*> exports_;
  std::unordered_set<const Value*> needed_to_compile_;
  /// From a home register and a memory to the register of the copy there.
  std::map<std::pair<size_t, Backend*>, size_t> copies_;
  size_t binder_ = kNowhere;
};

}  // namespace

Plan make_plan(Graph& graph, const PlanOptions& options) {
  return Planner(graph, nullptr, options).run();
}

}  // namespace tenon
