// Softmax and its kin, and the losses that build on them.
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

void softmax_shapes(Inference& node) {
  normalize_axis(node.attributes().integer("axis"), node.rank(0));
  node.set_shape(0, node.shape(0));
}

Values decompose_softmax(Builder& builder, const Node& node) {
  const Ints axes{node.attributes.integer("axis")};
  Value* x = at_least_float32(builder, node.input(0));
  Value* shifted = builder.add("Sub", {x, reduce(builder, "ReduceMax", x, axes)});
  Value* powers = builder.add("Exp", {shifted});
  Value* sum = reduce(builder, "ReduceSum", powers, axes);
  Value* y = node.is("LogSoftmax") ? builder.add("Sub", {shifted, builder.add("Log", {sum})})
                                   : builder.add("Div", {powers, sum});
  return as_outputs(builder, node, {y});
}

void hardmax(const Call& call) {
  const Tensor& input = call.input(0);
  const AroundAxis view(input.dims(),
                        normalize_axis(call.attributes().integer("axis"), input.rank()));
  const std::vector<double> x = widen<double>(input);
  std::vector<double> y(x.size());
  for (int64_t before = 0; before < view.outer; ++before) {
    for (int64_t after = 0; after < view.inner; ++after) {
      int64_t best = view.offset(before, 0, after);
      for (int64_t along = 1; along < view.size; ++along) {
        const int64_t offset = view.offset(before, along, after);
        best = x[offset] > x[best] ? offset : best;
      }
      y[best] = 1;
    }
  }
  narrow(y, call.output());
}

Operator softmax_like(const char* name, void (*kernel)(const Call&), Patch decompose) {
  return {
      .name = name,
      .attributes = {{"axis", -1}},
      .types = same_types(Types::kFloat),
      .shapes = softmax_shapes,
      .kernel = kernel,
      .decompose = std::move(decompose),
  };
}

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

void add_softmax_operators(OperatorSet& operators) {
  operators.add(softmax_like("Softmax", nullptr, decompose_softmax));
  operators.add(softmax_like("LogSoftmax", nullptr, decompose_softmax));
  operators.add(softmax_like("Hardmax", hardmax, nullptr));
  operators.add(loss_operator("NegativeLogLikelihoodLoss", {1}, decompose_likelihood_loss));
  operators.add(loss_operator("SoftmaxCrossEntropyLoss", {1, 2}, decompose_cross_entropy_loss));
}

}  // namespace tenon
