// Recognises layer, RMS and instance normalisation: first the division by the deviation, with a
// scale of ones, and then each constant factor or term that follows.
#include <algorithm>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/rewrite.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

/// Bounds the scale of ones.
constexpr int64_t kLargestLayer = int64_t{1} << 20;

/// A mean over the axes from `first_axis` on, which keeps them.
struct TrailingMean {
  Value* input;
  int64_t first_axis;
};

std::optional<TrailingMean> as_trailing_mean(const Value* value) {
  const Node* node = inner_node(value, "ReduceMean");
  if (node == nullptr || !node->attributes.flag("keepdims")) {
    return std::nullopt;
  }
  const std::optional<int64_t> rank = rank_of(node->input(0));
  const std::optional<Ints> listed = constant_integers(node->input(1));
  if (!rank || !listed || listed->empty()) {
    return std::nullopt;
  }
  const Ints axes = normalize_axes(*listed, *rank);
  const int64_t first = *std::min_element(axes.begin(), axes.end());
  if (first + std::ssize(axes) != *rank) {
    return std::nullopt;
  }
  return TrailingMean{node->input(0), first};
}

/// The base, if `value` is this power of it.
Value* base_of_power(const Value* value, double exponent) {
  if (const Node* power = inner_node(value, "Pow")) {
    const bool matches = number_beside(power->input(1), power->input(0)) == exponent;
    return matches ? power->input(0) : nullptr;
  }
  const Node* node = inner_node(value);
  if (node == nullptr) {
    return nullptr;
  }
  if ((exponent == 0.5 && node->is("Sqrt")) ||
      (exponent == 2 && node->is("Mul") && node->input(0) == node->input(1))) {
    return node->input(0);
  }
  if (exponent < 0 && node->is("Reciprocal")) {
    return base_of_power(node->input(0), -exponent);
  }
  if (exponent < 0 && node->is("Div") && number_beside(node->input(0), node->input(1)) == 1.0) {
    return base_of_power(node->input(1), -exponent);
  }
  return nullptr;
}

/// x, if `centered` is x less its mean and only the normalisation reads it.
Value* before_centering(const Value* centered, const Value* square, int64_t first_axis) {
  const Node* difference = centered->producer;
  const auto is_elsewhere = [square](const Use& use) { return use.node != square->producer; };
  if (difference == nullptr || !difference->is("Sub") || centered->output_uses > 0 ||
      std::count_if(centered->uses.begin(), centered->uses.end(), is_elsewhere) != 1) {
    return nullptr;
  }
  const std::optional<TrailingMean> mean = as_trailing_mean(difference->input(1));
  const bool matches =
      mean && mean->input == difference->input(0) && mean->first_axis == first_axis;
  return matches ? mean->input : nullptr;
}

Value* filled_like(Builder& builder, const Value* like, const Ints& dims, double number) {
  require(checked_element_count(dims) <= kLargestLayer, "the layer is too large for a scale");
  const Tensor tensor(like->type.dtype, dims);
  fill(tensor, number);
  return builder.constant(tensor);
}

/// For x / sqrt(radicand).
Values normalize_by(Builder& builder, Value* x, const Value* radicand) {
  const Node* sum = inner_node(radicand, "Add");
  const std::optional<WithNumber> epsilon = sum != nullptr ? split_number(*sum) : std::nullopt;
  const std::optional<TrailingMean> mean = as_trailing_mean(epsilon ? epsilon->tensor : nullptr);
  if (!mean || base_of_power(mean->input, 2) != x || !is_fusable_float(x->type.dtype)) {
    return {};
  }
  const Shape& shape = x->type.shape.value();
  Value* uncentered = before_centering(x, mean->input, mean->first_axis);
  Attributes attributes{{"epsilon", static_cast<float>(epsilon->number)}};
  if (const std::optional<Ints> dims = to_integers(std::span(shape).subspan(mean->first_axis))) {
    attributes.set("axis", -std::ssize(*dims));
    Value* ones = filled_like(builder, x, *dims, 1);
    return {uncentered != nullptr
                ? builder.add("LayerNormalization", {uncentered, ones}, attributes)
                : builder.add("RMSNormalization", {x, ones}, attributes)};
  }
  // Those two have a weight for each element, so they cannot serve an image or a signal of any
  // size.
  if (uncentered == nullptr || mean->first_axis != 2 || !shape[1].is_constant()) {
    return {};
  }
  const Ints channels{shape[1].value()};
  return {builder.add(
      "InstanceNormalization",
      {uncentered, filled_like(builder, x, channels, 1), filled_like(builder, x, channels, 0)},
      attributes)};
}

Values recognise_normalization(Patcher& patcher, const Node& node) {
  if (node.is("Div")) {
    return normalize_by(patcher, node.input(0), base_of_power(node.input(1), 0.5));
  }
  const size_t side = base_of_power(node.input(0), -0.5) != nullptr ? 0 : 1;
  return normalize_by(patcher, node.input(1 - side), base_of_power(node.input(side), -0.5));
}

/// Whether it is a constant that varies only along the normalised axes, as `scale` does.
bool fits_scale(const Value* operand, const Value* scale, int64_t rank) {
  if (!operand->constant || !scale->constant || *rank_of(operand) > rank ||
      operand->constant->size() != scale->constant->size()) {
    return false;
  }
  const Ints& dims = operand->constant->dims();
  const Ints& wanted = scale->constant->dims();
  return dims.size() >= wanted.size() && std::equal(wanted.rbegin(), wanted.rend(), dims.rbegin());
}

Values fold_into_normalization(Patcher& patcher, const Node& node) {
  const size_t side = node.input(0)->constant ? 0 : 1;
  const Node* norm = inner_node(node.input(1 - side));
  const bool scales = node.is("Mul");
  if (norm == nullptr || norm->outputs.size() != 1 ||
      !(norm->is("LayerNormalization") || (scales && norm->is("RMSNormalization")))) {
    return {};
  }
  Value* scale = norm->input(1);
  // After a bias, this would be a second affine step, and folding it would round differently.
  if (norm->input(2) != nullptr ||
      !fits_scale(node.input(side), scale, rank_of(norm->output()).value_or(0))) {
    return {};
  }
  Value* operand = patcher.reshaped(node.input(side), *scale->type.shape);
  const Values inputs = scales ? Values{norm->input(0), patcher.add("Mul", {scale, operand})}
                               : Values{norm->input(0), scale, operand};
  return {patcher.add(norm->op->name, inputs, norm->attributes)};
}

}  // namespace

Rewrites normalization_rewrites() {
  return {
      {"recognise a normalisation", {"Div", "Mul"}, recognise_normalization},
      {"fold into a normalisation", {"Mul", "Add"}, fold_into_normalization},
  };
}

}  // namespace tenon
