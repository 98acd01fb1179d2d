// The losses of classifiers, by decomposition.
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

void loss_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  require_type(node, 1, Types::kIndex);
  require_same_type(node, {0, 2});
}

void loss_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  const Shape& scores = node.shape(0);
  const Shape labels = joined({scores[0]}, spatial(scores));
  require_shape(node, 1, labels, "the tensor of labels");
  require_shape(node, 2, {scores[1]}, "the list of weights");
  node.set_shape(0, node.attributes().text("reduction") == "none" ? labels : Shape{});
  node.set_shape(1, scores);
}

Values decompose_likelihood_loss(Builder& builder, const Node& node) {
  Value* scores = at_least_float32(builder, node.input(0));
  Value* labels = cast(builder, node.input(1), DType::kInt64);
  Value* ignored = nullptr;
  if (node.attributes.has("ignore_index")) {
    Value* label = builder.constant(Tensor::scalar(node.attributes.integer("ignore_index")));
    ignored = builder.add("Equal", {labels, label});
  }
  const auto zero_if_ignored = [&](Value* x) {
    return ignored ? builder.add("Where", {ignored, scalar_like(builder, x, 0), x}) : x;
  };

  labels = zero_if_ignored(labels);
  Value* picked =
      builder.add("GatherElements", {scores, unsqueeze(builder, labels, {1})}, {{"axis", 1}});
  Value* weights =
      node.input(2) != nullptr
          ? builder.add("Gather", {at_least_float32(builder, node.input(2)), labels})
          : builder.add("Expand", {scalar_like(builder, scores, 1), sizes_of(builder, labels)});
  Value* surprise = builder.add("Neg", {squeeze(builder, picked, {1})});
  Value* loss = zero_if_ignored(builder.add("Mul", {surprise, weights}));

  const std::string& reduction = node.attributes.text("reduction");
  const auto total = [&](Value* x) { return builder.add("ReduceSum", {x}, {{"keepdims", 0}}); };
  if (reduction == "sum") {
    loss = total(loss);
  } else if (reduction == "mean") {
    loss = builder.add("Div", {total(loss), total(zero_if_ignored(weights))});
  }
  return as_outputs(builder, node, {loss});
}

Values decompose_cross_entropy_loss(Builder& builder, const Node& node) {
  Values inputs = node.inputs;
  inputs[0] = builder.add("LogSoftmax", {inputs[0]}, {{"axis", 1}});
  Value* loss = builder.add("NegativeLogLikelihoodLoss", inputs, node.attributes);
  return as_outputs(builder, node, {loss, inputs[0]});
}

Operator loss_operator(const char* name, Arity outputs, Patch decompose) {
  return {
      .name = name,
      .inputs = {2, 3},
      .outputs = outputs,
      .attributes = {optional_attribute<int64_t>("ignore_index"),
                     {"reduction", "mean", {"none", "sum", "mean"}}},
      .types = loss_types,
      .shapes = loss_shapes,
      .decompose = std::move(decompose),
  };
}

}  // namespace

void add_loss_operators(OperatorSet& operators) {
  operators.add(loss_operator("NegativeLogLikelihoodLoss", {1}, decompose_likelihood_loss));
  operators.add(loss_operator("SoftmaxCrossEntropyLoss", {1, 2}, decompose_cross_entropy_loss));
}

}  // namespace tenon
