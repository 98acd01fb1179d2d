// Removes shape arithmetic, nodes that change nothing, and nodes that repeat others.
#include <algorithm>
#include <cmath>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/rewrite.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

bool is_size_arithmetic(const Node& node) {
  return std::all_of(node.outputs.begin(), node.outputs.end(),
                     [](const Value* output) { return output->elements.has_value(); });
}

/// Only the end of a chain is replaced; the rest is then left without readers.
bool ends_size_arithmetic(const Node& node) {
  const auto leaves_chain = [](const Value* output) {
    const auto continues = [](const Use& use) { return is_size_arithmetic(*use.node); };
    return output->output_uses > 0 ||
           !std::all_of(output->uses.begin(), output->uses.end(), continues);
  };
  return is_size_arithmetic(node) &&
         std::any_of(node.outputs.begin(), node.outputs.end(), leaves_chain);
}

Values fold_sizes(Patcher& patcher, const Node& node) {
  if (!ends_size_arithmetic(node)) {
    return {};
  }
  Values results;
  for (const Value* output : node.outputs) {
    Value* folded = patcher.passed().symbols.materialize(patcher, *output->elements, output->type);
    if (node.is(kDimsOperator) && folded->producer != nullptr &&
        folded->producer->inputs == node.inputs) {
      return {};
    }
    const Node* earlier = folded->producer != nullptr
                              ? patcher.passed().duplicates.find_or_add(*folded->producer)
                              : nullptr;
    results.push_back(earlier != nullptr ? earlier->output() : folded);
  }
  return results;
}

Values reuse_duplicate(Patcher& patcher, const Node& node) {
  // Backends match each DequantizeLinear with its own reader.
  if (node.op->has(kRandom) || node.op->has(kNeverFolded) || node.op->control) {
    return {};
  }
  const Node* earlier = patcher.passed().duplicates.find_or_add(node);
  return earlier != nullptr ? earlier->outputs : Values{};
}

bool has_shape_of(const Value* value, const Value* other) {
  return value->type.shape && value->type.shape == other->type.shape;
}

/// Whether it is a small constant, all of whose elements pass the test.
bool all_elements(const Value* value, bool (*test)(double)) {
  if (value == nullptr || !value->constant || !value->constant->is_small()) {
    return false;
  }
  const std::vector<double> elements = widen<double>(value->constant->load());
  return std::all_of(elements.begin(), elements.end(), test);
}

bool is_one(double number) {
  return number == 1;
}

Values input_if(bool unchanged, const Node& node) {
  return unchanged ? Values{node.input(0)} : Values{};
}

Values skip_same_shape(Patcher& /*patcher*/, const Node& node) {
  return input_if(node.outputs.size() == 1 && has_shape_of(node.output(), node.input(0)), node);
}

Values skip_whole_slice(Patcher& patcher, const Node& node) {
  const bool forwards = node.input(4) == nullptr || all_elements(node.input(4), is_one);
  return forwards ? skip_same_shape(patcher, node) : Values{};
}

Values skip_zero_pad(Patcher& /*patcher*/, const Node& node) {
  return input_if(all_elements(node.input(1), [](double size) { return size == 0; }), node);
}

Values skip_unit_resize(Patcher& /*patcher*/, const Node& node) {
  const bool keeps_positions =
      node.attributes.text("coordinate_transformation_mode") == "asymmetric" &&
      node.attributes.text("mode") == "nearest";
  return input_if(
      keeps_positions && node.input(3) == nullptr && all_elements(node.input(2), is_one), node);
}

Values skip_same_type(Patcher& /*patcher*/, const Node& node) {
  const DType dtype = node.output()->type.dtype;
  const bool may_saturate = is_float(dtype) && bits_of(dtype) < 16;
  return input_if(dtype == node.input(0)->type.dtype && !may_saturate, node);
}

/// The second input is needed only for its type, and need not be waited for or kept.
Values cast_to_known_type(Patcher& patcher, const Node& node) {
  if (Values same = skip_same_type(patcher, node); !same.empty()) {
    return same;
  }
  Attributes attributes = node.attributes;
  attributes.set("to", static_cast<int64_t>(node.output()->type.dtype));
  return {patcher.add("Cast", {node.input(0)}, attributes)};
}

Values skip_empty_parts(Patcher& patcher, const Node& node) {
  const int64_t axis = node.attributes.integer("axis");
  Values parts = node.inputs;
  std::erase_if(parts, [axis](const Value* part) {
    return part->type.shape && part->type.shape->at(normalize_axis(axis, *rank_of(part))) == 0;
  });
  if (parts.empty() || (parts.size() > 1 && parts.size() == node.inputs.size())) {
    return {};
  }
  return {concat(patcher, parts, axis)};
}

Values skip_inference_dropout(Patcher& patcher, const Node& node) {
  const bool may_train = node.input(2) != nullptr && single_number(node.input(2)) != 0.0;
  if (may_train || (node.outputs.size() > 1 && node.output(1)->is_used())) {
    return node.op->decompose(patcher, node);
  }
  return {node.input(0)};
}

bool is_neutral(const Node& node, const Value* operand) {
  if (node.is("Mul") || node.is("Div")) {
    return all_elements(operand, is_one);
  }
  // For floats only one of the two zeros will do: -0 + 0 is 0.
  if (node.is("Add") && is_float(operand->type.dtype)) {
    return all_elements(operand, [](double number) { return number == 0 && std::signbit(number); });
  }
  return all_elements(operand, [](double number) { return number == 0 && !std::signbit(number); });
}

Values skip_neutral_operand(Patcher& /*patcher*/, const Node& node) {
  const size_t sides = node.is("Add") || node.is("Mul") ? 2 : 1;
  for (size_t side = 0; side < sides; ++side) {
    Value* kept = node.input(side);
    const Value* operand = node.input(1 - side);
    const bool keeps_shape = rank_of(operand) == 0 || has_shape_of(node.output(), kept);
    if (keeps_shape && is_neutral(node, operand)) {
      return {kept};
    }
  }
  return {};
}

}  // namespace

Rewrites cleanup_rewrites() {
  return {
      {"fold shape arithmetic", {}, fold_sizes},
      {"skip a change to the same shape",
       {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile", "Split"},
       skip_same_shape},
      {"skip a slice of everything", {"Slice"}, skip_whole_slice},
      {"skip padding by nothing", {"Pad"}, skip_zero_pad},
      {"skip scaling by one", {"Resize"}, skip_unit_resize},
      {"skip a cast to the same type", {"Cast"}, skip_same_type},
      {"cast to a known type", {"CastLike"}, cast_to_known_type},
      {"skip empty parts", {"Concat"}, skip_empty_parts},
      {"skip dropout in inference", {"Dropout"}, skip_inference_dropout},
      {"skip a neutral operand", {"Add", "Sub", "Mul", "Div"}, skip_neutral_operand},
      {"reuse an equal node", {}, reuse_duplicate},
  };
}

}  // namespace tenon
