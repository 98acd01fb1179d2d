#include "core/graph/graph.hpp"

#include <algorithm>
#include <utility>

#include "core/graph/node_check.hpp"

namespace tenon {
namespace {

void drop_use(Value* value, const Node& node, size_t input) {
  if (value == nullptr) {
    return;
  }
  // From the back, since the newest readers are the likeliest to go.
  std::vector<Use>& uses = value->uses;
  const auto found = std::find_if(uses.rbegin(), uses.rend(), [&](const Use& use) {
    return use.node == &node && use.input == input;
  });
  uses.erase(std::next(found).base());
}

bool is_dead(const Node& node) {
  return std::none_of(node.outputs.begin(), node.outputs.end(),
                      [](const Value* output) { return output->is_used(); });
}

}  // namespace

std::string to_string(const Type& type) {
  return fmt::format("{}{}{}{}", type.optional ? "optional " : "",
                     type.kind == Kind::kSequence ? "sequence of " : "", name_of(type.dtype),
                     type.shape ? to_string(*type.shape) : "");
}

Fact Fact::of(ConstantPtr constant) {
  Type type{constant->dtype(), to_shape(constant->dims())};
  return {std::move(type), std::move(constant)};
}

std::optional<std::vector<Dim>> Fact::known_elements() const {
  if (!constant) {
    return elements;
  }
  const bool whole_numbers = is_integer(type.dtype) || type.dtype == DType::kBool;
  if (!whole_numbers || bits_of(type.dtype) < 8 || constant->size() > kMaxTrackedElements) {
    return std::nullopt;
  }
  return to_shape(constant->load().integers());
}

Node* Value::sole_reader() const {
  const bool one_reader = std::all_of(uses.begin(), uses.end(),
                                      [this](const Use& use) { return use.node == uses[0].node; });
  return !uses.empty() && one_reader && output_uses == 0 ? uses[0].node : nullptr;
}

bool Node::is(std::string_view op_name) const {
  return op->name == op_name;
}

std::string Node::label() const {
  return fmt::format("node '{}' ({})", name, op->name);
}

Graph::Graph() = default;
Graph::~Graph() = default;

Value* Graph::add_value(std::string name) {
  Value& value = values_.emplace_back();
  value.name = std::move(name);
  value.id = values_.size() - 1;
  return &value;
}

Value* Graph::add_input(std::string name, Type type) {
  Value* value = add_value(std::move(name));
  value->type = std::move(type);
  inputs_.push_back(value);
  return value;
}

Value* Graph::add_constant(std::string name, ConstantPtr constant) {
  Value* value = add_value(std::move(name));
  static_cast<Fact&>(*value) = Fact::of(std::move(constant));
  return value;
}

void Graph::set_outputs(std::vector<Output> outputs) {
  for (const Output& output : outputs_) {
    --output.value->output_uses;
  }
  outputs_ = std::move(outputs);
  for (const Output& output : outputs_) {
    ++output.value->output_uses;
  }
}

Node& Graph::insert(Node* before, const Operator& op, std::string name, std::vector<Value*> inputs,
                    size_t output_count, Attributes attributes) {
  while (!inputs.empty() && inputs.back() == nullptr && op.bodies.empty()) {
    inputs.pop_back();
  }
  Node draft{&op, std::move(name), std::move(attributes), std::move(inputs)};
  draft.outputs.resize(output_count);
  check_and_complete(draft);

  const auto position =
      nodes_.insert(before != nullptr ? before->position : nodes_.end(), std::move(draft));
  Node& node = *position;
  node.position = position;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (node.inputs[index] != nullptr) {
      node.inputs[index]->uses.push_back({&node, index});
    }
  }
  for (size_t index = 0; index < output_count; ++index) {
    node.outputs[index] = add_value(fmt::format("{}:{}", node.name, index));
    node.outputs[index]->producer = &node;
  }
  return node;
}

void Graph::set_input(Node& node, size_t index, Value* value) {
  drop_use(node.inputs.at(index), node, index);
  node.inputs[index] = value;
  if (value != nullptr) {
    value->uses.push_back({&node, index});
  }
}

void Graph::replace_uses(Value* from, Value* to) {
  if (from == to) {
    return;
  }
  for (const Use& use : std::exchange(from->uses, {})) {
    use.node->inputs[use.input] = to;
    to->uses.push_back(use);
  }
  for (auto output = outputs_.begin(); from->output_uses > 0; ++output) {
    if (output->value == from) {
      output->value = to;
      --from->output_uses;
      ++to->output_uses;
    }
  }
}

void Graph::add_capture(Node& node, Value* value) {
  node.inputs.push_back(nullptr);
  ++node.capture_count;
  set_input(node, node.inputs.size() - 1, value);
  for (const Body& body : node.bodies) {
    body.graph->add_input(value->name, value->type);
  }
}

void Graph::erase(Node& node) {
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    drop_use(node.inputs[index], node, index);
  }
  for (Value* output : node.outputs) {
    output->producer = nullptr;
  }
  nodes_.erase(node.position);
}

void Graph::erase_if_dead(Node& node) {
  // By value, because a node may be reached again after it has been erased.
  std::vector<Value*> pending = node.outputs;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value != nullptr && value->producer != nullptr && is_dead(*value->producer)) {
      Node& dead = *value->producer;
      pending.insert(pending.end(), dead.inputs.begin(), dead.inputs.end());
      erase(dead);
    }
  }
}

void Graph::prune_captures(Node& node) {
  std::vector<Value*> kept;
  for (size_t capture = 0; capture < node.capture_count; ++capture) {
    const size_t from_end = node.capture_count - capture;
    const auto is_read = [from_end](const Body& body) {
      return (*(body.graph->inputs_.end() - from_end))->is_used();
    };
    const size_t index = node.input_count() + capture;
    if (std::any_of(node.bodies.begin(), node.bodies.end(), is_read)) {
      kept.push_back(node.inputs[index]);
    } else {
      for (const Body& body : node.bodies) {
        body.graph->inputs_.erase(body.graph->inputs_.end() - from_end);
      }
    }
    set_input(node, index, nullptr);
  }
  node.inputs.resize(node.input_count() + kept.size());
  node.capture_count = kept.size();
  for (size_t capture = 0; capture < kept.size(); ++capture) {
    set_input(node, node.input_count() + capture, kept[capture]);
  }
}

void Graph::prune() {
  for (auto next = nodes_.end(); next != nodes_.begin();) {
    Node& node = *std::prev(next);
    if (is_dead(node)) {
      erase(node);
      continue;
    }
    for (const Body& body : node.bodies) {
      body.graph->prune();
    }
    prune_captures(node);
    --next;
  }
  for (Value& value : values_) {
    if (!value.is_used()) {
      value.constant.reset();
    }
  }
}

}  // namespace tenon
