#include "core/graph/node_check.hpp"

#include <algorithm>

#include "core/graph/inference.hpp"

namespace tenon {
namespace {

void check_arity(const Arity& arity, size_t count, const char* what) {
  require(count >= arity.least, "it has {} {}, but needs at least {}", count, what, arity.least);
  require(count <= arity.most, "it has {} {}, but takes at most {}", count, what, arity.most);
}

void check_omitted_inputs(const Node& node) {
  const Arity& arity = node.op->inputs;
  const bool all_needed = arity.most == Arity::kMany && !node.op->control;
  for (size_t index = 0; index < (all_needed ? node.inputs.size() : arity.least); ++index) {
    require(node.inputs[index] != nullptr, "input {} cannot be left out", index);
  }
}

void check_choice(const AttributeSpec& spec, const std::string& text) {
  if (std::find(spec.choices.begin(), spec.choices.end(), text) != spec.choices.end()) {
    return;
  }
  std::string choices;
  for (const std::string& choice : spec.choices) {
    choices += (choices.empty() ? "" : ", ") + choice;
  }
  fail(TENON_ERROR_INVALID_MODEL, "attribute '{}' is '{}', but must be one of: {}", spec.name, text,
       choices);
}

void check_attribute(const AttributeSpec& spec, Attributes& attributes) {
  const AttributeValue* value = attributes.find(spec.name);
  if (value == nullptr) {
    require(spec.presence != AttributeSpec::Presence::kRequired, "attribute '{}' is missing",
            spec.name);
    if (spec.presence == AttributeSpec::Presence::kDefaulted) {
      attributes.set(spec.name, spec.value);
    }
    return;
  }
  require(value->index() == spec.value.index(), "attribute '{}' must be {}, not {}", spec.name,
          attribute_type_name(spec.value.index()), attribute_type_name(value->index()));
  if (const auto* text = std::get_if<std::string>(value);
      text != nullptr && !spec.choices.empty()) {
    check_choice(spec, *text);
  }
}

}  // namespace

void check_and_complete(Node& node) {
  const Operator& op = *node.op;
  try {
    check_arity(op.inputs, node.inputs.size(), "inputs");
    check_arity(op.outputs, node.outputs.size(), "outputs");
    check_omitted_inputs(node);
    for (const Attribute& attribute : node.attributes) {
      const bool known = std::any_of(op.attributes.begin(), op.attributes.end(),
                                     [&](const auto& spec) { return spec.name == attribute.name; });
      require(known, "attribute '{}' is unknown", attribute.name);
    }
    for (const AttributeSpec& spec : op.attributes) {
      check_attribute(spec, node.attributes);
    }
  } catch (const Error&) {
    rethrow_at(node);
  }
}

bool breaks_its_rule(const Node& node) {
  if (node.op->control || node.output()->type.shape) {
    return false;
  }
  std::vector<Fact> results(node.outputs.size());
  std::vector<Fact*> outputs;
  outputs.reserve(results.size());
  for (size_t index = 0; index < results.size(); ++index) {
    results[index].type.dtype = node.output(index)->type.dtype;
    outputs.push_back(&results[index]);
  }
  try {
    infer_shapes(node, std::vector<const Fact*>(node.inputs.begin(), node.inputs.end()), outputs);
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace tenon
