// Recognises softmax(scale * Q K^T + mask) V, from its last product back.
#include <algorithm>
#include <cmath>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/view.hpp"

namespace tenon {
namespace {

/// Adding so low a float to a score gives what writing it over the score does.
constexpr double kSwampsAnyScore = -1e30;
constexpr size_t kMostMasks = 2;

/// An Add or a Where on the scores.
struct Masking {
  const Node* node;
  size_t scores_input;
};

struct Scores {
  const Node* product;
  double scale = 1;
  /// In the order in which they apply.
  std::vector<Masking> masks = {};
};

std::optional<Scores> match_scaled_product(const Value* value) {
  double scale = 1;
  if (const Node* node = inner_node(value)) {
    if (const std::optional<WithNumber> scaling = as_scaling(*node)) {
      scale = scaling->number;
      value = scaling->tensor;
    }
  }
  const Node* product = inner_node(value, "MatMul");
  return product != nullptr ? std::optional(Scores{product, scale}) : std::nullopt;
}

/// Whether a node masks the scores in that input, and leaves them no larger.
bool masks_input(const Node& node, size_t input) {
  const Value* scores = node.input(input);
  if (node.is("Where")) {
    const std::optional<double> fill = input > 0 ? number_beside(node.input(3 - input), scores) : 0;
    if (!fill || !(*fill <= kSwampsAnyScore)) {
      return false;
    }
  } else if (!node.is("Add") || node.input(0) == node.input(1)) {
    return false;
  }
  // The last axis is checked against the values, in additive_mask.
  const std::optional<Shape>& before = scores->type.shape;
  const std::optional<Shape>& after = node.output()->type.shape;
  return before && after && !before->empty() && before->size() == after->size() &&
         std::equal(before->begin(), before->end() - 1, after->begin());
}

std::optional<Scores> match_scores(const Value* value, size_t masks_left = kMostMasks) {
  if (std::optional<Scores> scores = match_scaled_product(value)) {
    return scores;
  }
  const Node* node = masks_left > 0 ? inner_node(value) : nullptr;
  for (size_t input = 0; node != nullptr && input < node->input_count(); ++input) {
    if (masks_input(*node, input)) {
      if (std::optional<Scores> scores = match_scores(node->input(input), masks_left - 1)) {
        scores->masks.push_back({node, input});
        return scores;
      }
    }
  }
  return std::nullopt;
}

/// The Softmax in Where(IsNaN(p), 0, p), with which PyTorch clears rows that are wholly masked.
const Node* guarded_softmax(const Value* value) {
  const Node* choice = inner_node(value, "Where");
  const Node* test = choice != nullptr ? inner_node(choice->input(0), "IsNaN") : nullptr;
  if (test == nullptr) {
    return nullptr;
  }
  const Value* weights = choice->input(2);
  const bool matches = test->input(0) == weights && weights->uses.size() == 2 &&
                       weights->output_uses == 0 && weights->producer != nullptr &&
                       weights->producer->is("Softmax") &&
                       number_beside(choice->input(1), weights) == 0.0;
  return matches ? weights->producer : nullptr;
}

/// Adds the axes of [batch, heads, rows, columns] that a product of rank 2 or 3 lacks.
Shape with_head_axis(Shape shape) {
  if (shape.size() == 3) {
    shape.insert(shape.begin() + 1, 1);
  }
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  return shape;
}

View operand_by_heads(Value* operand, double* scale) {
  const View view =
      operand->sole_reader() != nullptr ? View::behind(operand, scale) : View(operand);
  return view.reshaped(with_head_axis(view.shape()));
}

/// Whether the operands have a shape that Attention takes: it does not broadcast them.
bool are_attention_operands(const Values& operands) {
  const std::optional<Shape>& first = operands.front()->type.shape;
  const auto agrees = [&first](const Value* operand) {
    const std::optional<Shape>& shape = operand->type.shape;
    return shape && shape->size() == first->size() &&
           std::equal(first->begin(), first->end() - 2, shape->begin()) &&
           std::find(shape->begin(), shape->end(), 0) == shape->end();
  };
  return first && first->size() >= 2 && first->size() <= 4 &&
         is_fusable_float(operands.front()->type.dtype) &&
         std::all_of(operands.begin(), operands.end(), agrees);
}

/// What the masks add to the scores; null for none.
Value* additive_mask(Patcher& patcher, const Scores& scores, const Dim& value_count) {
  const Value* product = scores.product->output();
  Value* mask = nullptr;
  for (const auto& [node, scores_input] : scores.masks) {
    Values inputs = node->inputs;
    inputs[scores_input] = mask != nullptr ? mask : scalar_like(patcher, product, 0);
    const bool is_first_term = mask == nullptr && node->is("Add");
    mask = is_first_term ? inputs[1 - scores_input] : patcher.add(node->op->name, inputs);
  }
  if (mask == nullptr) {
    return nullptr;
  }
  // Attention would pad a mask that is too short, where Add reports it.
  const Dim keys = last_size(product).value();
  if (const Dim length = last_size(mask).value_or(1); length != 1 && length != keys) {
    require(!length.is_constant() && keys == value_count, "the mask may broadcast the keys");
    mask = patcher.add("Expand", {mask, patcher.sizes({keys})});
  }
  const bool has_batch_only = rank_of(product) == 3 && rank_of(mask) == 3;
  return has_batch_only ? unsqueeze(patcher, mask, {1}) : mask;
}

/// The operands as [batch, tokens, heads * features], if that is how they all lie already.
std::optional<std::vector<View>> with_merged_heads(const std::vector<View>& operands) {
  std::vector<View> merged;
  for (const View& operand : operands) {
    const Shape& shape = operand.shape();
    const std::optional<View> by_tokens = operand.transposed({0, 2, 1, 3});
    if (!shape[1].is_constant() || !by_tokens || !by_tokens->is_in_order()) {
      return std::nullopt;
    }
    merged.push_back(by_tokens->reshaped({shape[0], shape[2], shape[1] * shape[3]}));
  }
  return merged;
}

Values recognise_attention(Patcher& patcher, const Node& node) {
  const Node* cleared = guarded_softmax(node.input(0));
  const Node* softmax = cleared != nullptr ? cleared : inner_node(node.input(0), "Softmax");
  if (softmax == nullptr || !is_along_last_axis(*softmax) || node.input(0) == node.input(1)) {
    return {};
  }
  std::optional<Scores> scores = match_scores(softmax->input(0));
  if (!scores || !node.output()->type.shape ||
      !are_attention_operands(
          {scores->product->input(0), scores->product->input(1), node.input(1)})) {
    return {};
  }
  const View query = operand_by_heads(scores->product->input(0), &scores->scale);
  Value* columns = scores->product->input(1);
  const std::optional<View> key =
      operand_by_heads(columns, &scores->scale).transposed({0, 1, 3, 2});
  const View value = operand_by_heads(node.input(1), nullptr);
  const auto scale = static_cast<float>(scores->scale);
  if (!key || !std::isnormal(scale) || scale < 0) {
    return {};
  }

  const std::vector<View> by_heads{query, *key, value};
  const std::optional<std::vector<View>> merged = with_merged_heads(by_heads);
  Values inputs;
  for (const View& operand : merged ? *merged : by_heads) {
    inputs.push_back(operand.build(patcher));
  }
  inputs.push_back(additive_mask(patcher, *scores, value.shape()[2]));
  const Shape& shape = query.shape();
  Attributes attributes{{"scale", scale}};
  if (merged) {
    attributes.set("q_num_heads", shape[1].value());
    attributes.set("kv_num_heads", shape[1].value());
  }
  Value* y = patcher.add("Attention", inputs, attributes);
  if (cleared != nullptr) {
    // A row of weights is NaN as a whole or not at all, so the result's row can be cleared instead.
    y = patcher.add("Where", {patcher.add("IsNaN", {y}), scalar_like(patcher, y, 0), y});
  }
  View result(y);
  if (merged) {
    const Shape by_tokens{shape[0], shape[2], shape[1], value.shape()[3]};
    result = result.reshaped(by_tokens).transposed({0, 2, 1, 3}).value();
  }
  return {result.reshaped(*node.output()->type.shape).build(patcher)};
}

}  // namespace

Rewrites attention_rewrites() {
  return {{"recognise attention", {"MatMul"}, recognise_attention}};
}

}  // namespace tenon
