// A model's plan as JSON, for `tenon inspect`.
#include "core/model/model.hpp"
#include "core/runtime/json.hpp"

namespace tenon {
namespace {

std::string memory_name(std::optional<Backend*> memory) {
  if (!memory) {
    return "any";
  }
  return *memory != nullptr ? (*memory)->name() : kHostName;
}

json::object describe_node(const Plan& plan, const Node& node) {
  json::array inputs;
  for (const Value* input : node.inputs) {
    if (input != nullptr) {
      inputs.emplace_back(input->name);
    }
  }
  json::array outputs;
  for (const Value* output : node.outputs) {
    outputs.push_back({{"name", output->name}, {"type", to_string(output->type)}});
  }
  return {{"name", node.name},
          {"op", node.op->name},
          {"reason", plan.reason(node)},
          {"inputs", std::move(inputs)},
          {"outputs", std::move(outputs)}};
}

json::object describe_plan(const Plan& plan);

json::object describe_step(const Plan& plan, const Step& step) {
  if (step.kind == Step::Kind::kTransfer) {
    const Register& from = plan.registers[step.reads.front()];
    return {{"kind", "transfer"},
            {"value", from.value->name},
            {"type", to_string(from.value->type)},
            {"from", memory_name(from.memory)},
            {"to", memory_name(plan.registers[step.writes.front()].memory)}};
  }
  static constexpr std::array kKindNames{"shapes", "partition", "control"};
  json::array nodes;
  for (const Node* node : step.nodes) {
    nodes.push_back(describe_node(plan, *node));
  }
  json::object result{{"kind", kKindNames.at(static_cast<size_t>(step.kind))},
                      {"backend", step.backend},
                      {"nodes", std::move(nodes)}};
  if (step.kind == Step::Kind::kControl) {
    json::array& bodies = result["bodies"].emplace_array();
    for (const Plan& body : step.bodies) {
      bodies.push_back(describe_plan(body));
    }
  }
  return result;
}

json::object describe_slot(const Plan& plan, const SlotLayout& slot) {
  json::array values;
  for (const size_t index : slot.registers) {
    values.emplace_back(plan.registers[index].value->name);
  }
  return {{"space", memory_name(slot.memory)},
          {"bytes", slot.bytes.is_constant() ? json::value(slot.bytes.value()) : json::value()},
          {"size", to_string(slot.bytes)},
          {"values", std::move(values)}};
}

/// Whether it fetches to the host what may be anywhere, and so nearly always does nothing.
bool is_precaution(const Plan& plan, size_t index) {
  const Register& place = plan.registers[index];
  const size_t home = plan.home(*place.value);
  return index != home && !plan.registers[home].memory && place.memory == nullptr;
}

json::object describe_plan(const Plan& plan) {
  json::array stages;
  for (const std::unique_ptr<Step>& step : plan.steps) {
    if (step->kind == Step::Kind::kTransfer && is_precaution(plan, step->writes.front())) {
      continue;
    }
    if (stages.empty() || step->kind == Step::Kind::kShapes) {
      stages.push_back(json::object{{"steps", json::array()}});
    }
    if (step->kind != Step::Kind::kShapes || !step->nodes.empty()) {
      stages.back().at("steps").as_array().push_back(describe_step(plan, *step));
    }
  }
  json::array memory;
  for (const SlotLayout& slot : plan.slots) {
    if (!std::all_of(slot.registers.begin(), slot.registers.end(),
                     [&plan](size_t index) { return is_precaution(plan, index); })) {
      memory.push_back(describe_slot(plan, slot));
    }
  }
  return {{"stages", std::move(stages)}, {"memory", std::move(memory)}};
}

/// A file holds a name once, but a description repeats it wherever it is used.
void charge_for_text(const Graph& graph, MemoryCharge& charge) {
  constexpr size_t kCopies = 4;  // the tree, and the text as it grows
  for (const Value& value : graph.values()) {
    if (value.is_used() || value.producer != nullptr) {
      charge.add(kCopies *
                 (value.name.size() * (value.uses.size() + 1) + to_string(value.type).size()));
    }
  }
  for (const Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) {
      charge_for_text(*body.graph, charge);
    }
  }
}

}  // namespace

std::string describe(const Model& model) {
  const LimitScope scope(model.limits());
  MemoryCharge charge;
  charge_for_text(model.graph(), charge);
  const Strings& names = model.placeholders();
  return to_text(json::object{{"placeholders", json::array(names.begin(), names.end())},
                              {"plan", describe_plan(model.plan())}});
}

}  // namespace tenon
