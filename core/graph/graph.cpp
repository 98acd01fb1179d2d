#include "core/graph/graph.hpp"

#include <algorithm>
#include <utility>

#include "core/graph/node_check.hpp"

namespace tenon {
namespace {

// Measured on the cpu backend, and rounded up.
constexpr size_t kGraphBytes = 4096;
constexpr size_t kNodeBytes = 2560;
constexpr size_t kValueBytes = 512;
constexpr size_t kUseBytes = 64;

void add_use(Node& node, size_t input) {
  if (Value* value = node.inputs[input]) {
    node.use_places[input] = value->uses.size();
    value->uses.push_back({&node, input});
  }
}

/// The value's last use takes its place.
void drop_use(const Node& node, size_t input) {
  if (Value* value = node.inputs[input]) {
    const size_t place = node.use_places[input];
    const Use last = value->uses.back();
    value->uses[place] = last;
    last.node->use_places[last.input] = place;
    value->uses.pop_back();
  }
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

Graph::Graph() : charge_(kGraphBytes) {}

Graph::~Graph() = default;

Value* Graph::add_value(std::string name) {
  Value& value = values_.emplace_back();
  value.name = std::move(name);
  value.id = values_.size() - 1;
  return &value;
}

Value* Graph::add_input(std::string name, Type type) {
  charge_.add(kValueBytes + name.size());
  Value* value = add_value(std::move(name));
  value->type = std::move(type);
  inputs_.push_back(value);
  return value;
}

Value* Graph::add_constant(std::string name, ConstantPtr constant) {
  charge_.add(kValueBytes + name.size());
  Value* value = add_value(std::move(name));
  static_cast<Fact&>(*value) = Fact::of(std::move(constant));
  return value;
}

void Graph::set_outputs(std::vector<Output> outputs) {
  decltype(output_places_) places;
  for (size_t place = 0; place < outputs.size(); ++place) {
    places.emplace(outputs[place].value, place);
  }
  for (const Output& output : outputs_) {
    --output.value->output_uses;
  }
  outputs_ = std::move(outputs);
  output_places_ = std::move(places);
  for (const Output& output : outputs_) {
    ++output.value->output_uses;
  }
}

Node& Graph::insert(Node* before, const Operator& op, std::string name, std::vector<Value*> inputs,
                    size_t output_count, Attributes attributes) {
  while (!inputs.empty() && inputs.back() == nullptr && op.bodies.empty()) {
    inputs.pop_back();
  }
  // All at once, so that a refusal leaves no half of a node behind.
  charge_.add(kNodeBytes + name.size() + attribute_bytes(attributes) + inputs.size() * kUseBytes +
              output_count * (kValueBytes + name.size()));
  Node draft{&op, std::move(name), std::move(attributes), std::move(inputs)};
  draft.outputs.resize(output_count);
  draft.use_places.resize(draft.inputs.size());
  check_and_complete(draft);

  const auto position =
      nodes_.insert(before != nullptr ? before->position : nodes_.end(), std::move(draft));
  Node& node = *position;
  node.position = position;
  size_t linked = 0;
  try {
    for (; linked < node.inputs.size(); ++linked) {
      add_use(node, linked);
    }
    for (size_t index = 0; index < output_count; ++index) {
      node.outputs[index] = add_value(fmt::format("{}:{}", node.name, index));
      node.outputs[index]->producer = &node;
    }
  } catch (...) {
    node.inputs.resize(linked);
    std::erase(node.outputs, nullptr);
    erase(node);
    throw;
  }
  return node;
}

void Graph::set_input(Node& node, size_t index, Value* value) {
  drop_use(node, index);
  node.inputs[index] = value;
  add_use(node, index);
}

void Graph::replace_uses(Value* from, Value* to) {
  if (from == to) {
    return;
  }
  for (const Use& use : std::exchange(from->uses, {})) {
    use.node->inputs[use.input] = to;
    add_use(*use.node, use.input);
  }
  for (; from->output_uses > 0; --from->output_uses) {
    auto entry = output_places_.extract(from);
    outputs_[entry.mapped()].value = to;
    entry.key() = to;
    output_places_.insert(std::move(entry));
    ++to->output_uses;
  }
}

void Graph::add_capture(Node& node, Value* value) {
  node.inputs.push_back(nullptr);
  node.use_places.resize(node.inputs.size());
  ++node.capture_count;
  set_input(node, node.inputs.size() - 1, value);
  for (const Body& body : node.bodies) {
    body.graph->add_input(value->name, value->type);
  }
}

void Graph::erase(Node& node) {
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    drop_use(node, index);
  }
  for (Value* output : node.outputs) {
    output->producer = nullptr;
  }
  nodes_.erase(node.position);
  charge_.remove(kNodeBytes);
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
  const size_t count = node.capture_count;
  const auto inside = [count](const Body& body, size_t capture) -> Value*& {
    std::vector<Value*>& inputs = body.graph->inputs_;
    return inputs[inputs.size() - count + capture];
  };
  size_t kept = 0;
  for (size_t capture = 0; capture < count; ++capture) {
    Value* value = node.inputs[node.input_count() + capture];
    set_input(node, node.input_count() + capture, nullptr);
    const auto is_read = [&](const Body& body) { return inside(body, capture)->is_used(); };
    if (std::any_of(node.bodies.begin(), node.bodies.end(), is_read)) {
      for (const Body& body : node.bodies) {
        inside(body, kept) = inside(body, capture);
      }
      set_input(node, node.input_count() + kept++, value);
    }
  }
  for (const Body& body : node.bodies) {
    body.graph->inputs_.resize(body.graph->inputs_.size() - count + kept);
  }
  node.inputs.resize(node.input_count() + kept);
  node.capture_count = kept;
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
