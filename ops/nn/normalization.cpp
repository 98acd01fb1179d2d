// The normalisations. Each is a decomposition that works in float32 at the least.
#include <algorithm>

#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

struct Moments {
  Value* mean;
  Value* centered;
  Value* variance;
};

Value* mean_square(Builder& builder, Value* x, const Ints& axes) {
  return reduce(builder, "ReduceMean", builder.add("Mul", {x, x}), axes);
}

Moments moments_of(Builder& builder, Value* x, const Ints& axes) {
  Value* mean = reduce(builder, "ReduceMean", x, axes);
  Value* centered = builder.add("Sub", {x, mean});
  return {mean, centered, mean_square(builder, centered, axes)};
}

Value* deviation_of(Builder& builder, const Node& node, Value* variance) {
  const float epsilon = node.attributes.real("epsilon");
  return builder.add("Sqrt", {with_scalar(builder, "Add", variance, epsilon)});
}

Value* standardize(Builder& builder, const Node& node, Value* x, const Ints& axes) {
  const Moments moments = moments_of(builder, x, axes);
  return builder.add("Div", {moments.centered, deviation_of(builder, node, moments.variance)});
}

/// Input 0, in a type that is at least as precise as `stash_type` asks.
Value* precise_input(Builder& builder, const Node& node) {
  if (node.attributes.has("stash_type") &&
      dtype_attribute(node.attributes, "stash_type") == DType::kFloat64) {
    return cast(builder, node.input(0), DType::kFloat64);
  }
  return at_least_float32(builder, node.input(0));
}

/// A list with one value for each channel, ready to be combined with x.
Value* per_channel(Builder& builder, Value* list, const Value* x) {
  return along_axis(builder, cast(builder, list, x->type.dtype), 1, *rank_of(x));
}

Value* scale_and_shift_channels(Builder& builder, const Node& node, Value* x) {
  Value* scaled = builder.add("Mul", {x, per_channel(builder, node.input(1), x)});
  return builder.add("Add", {scaled, per_channel(builder, node.input(2), x)});
}

void any_float_types(Inference& node) {
  for (size_t input = 0; input < node.input_count(); ++input) {
    require_type(node, input, Types::kFloat);
  }
}

/// Every input but the first has one value for each channel. A list counts as one channel.
void channel_norm_shapes(Inference& node) {
  require_least_rank(node, 0, node.node().is("BatchNormalization") ? 1 : 2);
  const Shape channels{node.rank(0) > 1 ? node.shape(0)[1] : 1};
  for (size_t input = 1; input < node.input_count(); ++input) {
    require_shape(node, input, channels, "a list with a value for each channel");
  }
  node.set_shape(0, node.shape(0));
  node.set_shape(1, channels);
  node.set_shape(2, channels);
}

void batch_norm_types(Inference& node) {
  any_float_types(node);
  node.set_dtype(1, node.dtype(3));
  node.set_dtype(2, node.dtype(4));
}

Values decompose_batch_norm(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = at_least_float32(builder, node.input(0));
  Value* mean = cast(builder, node.input(3), x->type.dtype);
  Value* variance = cast(builder, node.input(4), x->type.dtype);
  Values results{nullptr, mean, variance};

  if (node.attributes.flag("training_mode")) {
    Ints axes = iota(0, *rank_of(x));
    std::erase(axes, 1);
    const Moments batch = moments_of(builder, x, axes);
    mean = reshape(builder, batch.mean, {-1});
    variance = reshape(builder, batch.variance, {-1});
    const double momentum = node.attributes.real("momentum");
    const auto blend = [&](Value* running, Value* current) {
      return builder.add("Add", {with_scalar(builder, "Mul", running, momentum),
                                 with_scalar(builder, "Mul", current, 1 - momentum)});
    };
    results = {nullptr, blend(results[1], mean), blend(results[2], variance)};
  }

  Value* factor = builder.add(
      "Div", {cast(builder, node.input(1), x->type.dtype), deviation_of(builder, node, variance)});
  Value* centered = builder.add("Sub", {x, per_channel(builder, mean, x)});
  Value* scaled = builder.add("Mul", {centered, per_channel(builder, factor, x)});
  results[0] = builder.add("Add", {scaled, per_channel(builder, node.input(2), x)});
  return as_outputs(builder, node, results);
}

Values decompose_instance_norm(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = precise_input(builder, node);
  Value* y = standardize(builder, node, x, iota(2, *rank_of(x)));
  return as_outputs(builder, node, {scale_and_shift_channels(builder, node, y)});
}

void group_norm_shapes(Inference& node) {
  channel_norm_shapes(node);
  divide_evenly(node.shape(0)[1], positive_attribute(node.attributes(), "num_groups"),
                "the channels");
}

Values decompose_group_norm(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = precise_input(builder, node);
  Value* groups = split_axis(builder, x, 1, node.attributes.integer("num_groups"));
  Value* standard = standardize(builder, node, groups, iota(2, *rank_of(x) + 1));
  Value* y = reshape_to(builder, standard, {sizes_of(builder, x)});
  return as_outputs(builder, node, {scale_and_shift_channels(builder, node, y)});
}

void layer_norm_types(Inference& node) {
  same_types(Types::kFloat)(node);
  const DType stash = dtype_attribute(node.attributes(), "stash_type");
  node.set_dtype(1, stash);
  node.set_dtype(2, stash);
}

void layer_norm_shapes(Inference& node) {
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  require_broadcasts_to(node, 1, shape);
  require_broadcasts_to(node, 2, shape);
  node.set_shape(0, shape);
  std::fill(shape.begin() + axis, shape.end(), 1);
  node.set_shape(1, shape);
  node.set_shape(2, shape);
}

/// Those from `axis` on. All ranks must be known.
Ints layer_axes(const Node& node) {
  const int64_t rank = *rank_of(node.input(0));
  return iota(normalize_axis(node.attributes.integer("axis"), rank), rank);
}

Values decompose_layer_norm(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = precise_input(builder, node);
  const Moments moments = moments_of(builder, x, layer_axes(node));
  Value* deviation = deviation_of(builder, node, moments.variance);
  Value* y = builder.add("Div", {moments.centered, deviation});
  y = builder.add("Mul", {y, cast(builder, node.input(1), x->type.dtype)});
  if (node.input(2) != nullptr) {
    y = builder.add("Add", {y, cast(builder, node.input(2), x->type.dtype)});
  }
  Values results{y, moments.mean};
  if (node.outputs.size() > 2) {
    results.push_back(builder.add("Div", {scalar_like(builder, x, 1), deviation}));
  }
  return as_outputs(builder, node, results);
}

void rms_norm_types(Inference& node) {
  any_float_types(node);
  node.set_dtype(0, node.dtype(1));
}

Values decompose_rms_norm(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = precise_input(builder, node);
  Value* root = deviation_of(builder, node, mean_square(builder, x, layer_axes(node)));
  Value* y = builder.add("Div", {x, root});
  y = builder.add("Mul", {y, cast(builder, node.input(1), x->type.dtype)});
  return as_outputs(builder, node, {y});
}

void lp_norm_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  const int64_t p = node.attributes().integer("p");
  require(p == 1 || p == 2, "attribute 'p' is {}, but must be 1 or 2", p);
}

Values decompose_lp_norm(Builder& builder, const Node& node) {
  Value* x = precise_input(builder, node);
  Value* norm = reduce(builder, node.attributes.integer("p") == 1 ? "ReduceL1" : "ReduceL2", x,
                       {node.attributes.integer("axis")});
  return as_outputs(builder, node, {builder.add("Div", {x, one_if_zero(builder, norm)})});
}

void mean_variance_norm_shapes(Inference& node) {
  normalize_axes(node.attributes().integers("axes"), node.rank(0));
  node.set_shape(0, node.shape(0));
}

Values decompose_mean_variance_norm(Builder& builder, const Node& node) {
  constexpr double kEpsilon = 1e-9;
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = precise_input(builder, node);
  const Ints& axes = node.attributes.integers("axes");
  const Moments moments = moments_of(builder, x, axes.empty() ? iota(0, *rank_of(x)) : axes);
  Value* deviation = with_scalar(builder, "Add", builder.add("Sqrt", {moments.variance}), kEpsilon);
  return as_outputs(builder, node, {builder.add("Div", {moments.centered, deviation})});
}

void lrn_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  positive_attribute(node.attributes(), "size");
  node.set_shape(0, node.shape(0));
}

Values decompose_lrn(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  const Attributes& attributes = node.attributes;
  const int64_t size = attributes.integer("size");
  Value* x = precise_input(builder, node);
  // The channels become the rows of an image, so that a pool can slide over them.
  Value* squares = reshape_to(builder, builder.add("Mul", {x, x}),
                              {size_of(builder, x, 0), builder.integers({1}),
                               size_of(builder, x, 1), size_product(builder, x, 2, *rank_of(x))});
  Value* mean = builder.add("AveragePool", {squares},
                            {{"kernel_shape", Ints{size, 1}},
                             {"pads", Ints{(size - 1) / 2, 0, size / 2, 0}},
                             {"count_include_pad", 1}});
  Value* divisor = reshape_to(builder, mean, {sizes_of(builder, x)});
  divisor = with_scalar(builder, "Mul", divisor, attributes.real("alpha"));
  divisor = with_scalar(builder, "Add", divisor, attributes.real("bias"));
  divisor = with_scalar(builder, "Pow", divisor, attributes.real("beta"));
  return as_outputs(builder, node, {builder.add("Div", {x, divisor})});
}

}  // namespace

void add_normalization_operators(OperatorSet& operators) {
  const Rule floats = same_types(Types::kFloat);
  const AttributeSpec epsilon{"epsilon", 1e-5F};
  const AttributeSpec stash_type{"stash_type", static_cast<int64_t>(DType::kFloat32)};
  const AttributeSpec axis{"axis", -1};

  operators.add({
      .name = "BatchNormalization",
      .inputs = {5},
      .outputs = {1, 3},
      .attributes = {epsilon, {"momentum", 0.9F}, {"training_mode", 0}},
      .types = batch_norm_types,
      .shapes = channel_norm_shapes,
      .decompose = decompose_batch_norm,
  });
  operators.add({
      .name = "InstanceNormalization",
      .inputs = {3},
      .attributes = {epsilon},
      .types = floats,
      .shapes = channel_norm_shapes,
      .decompose = decompose_instance_norm,
  });
  operators.add({
      .name = "GroupNormalization",
      .inputs = {3},
      .attributes = {epsilon, stash_type, required_attribute<int64_t>("num_groups")},
      .types = floats,
      .shapes = group_norm_shapes,
      .decompose = decompose_group_norm,
  });
  operators.add({
      .name = "LayerNormalization",
      .inputs = {2, 3},
      .outputs = {1, 3},
      .attributes = {epsilon, stash_type, axis},
      .types = layer_norm_types,
      .shapes = layer_norm_shapes,
      .decompose = decompose_layer_norm,
  });
  operators.add({
      .name = "RMSNormalization",
      .inputs = {2},
      .attributes = {epsilon, stash_type, axis},
      .types = rms_norm_types,
      .shapes = layer_norm_shapes,
      .decompose = decompose_rms_norm,
  });
  operators.add({
      .name = "LpNormalization",
      .attributes = {axis, {"p", 2}},
      .types = lp_norm_types,
      .shapes = same_shape_with_axis,
      .decompose = decompose_lp_norm,
  });
  operators.add({
      .name = "MeanVarianceNormalization",
      .attributes = {{"axes", Ints{0, 2, 3}}},
      .types = floats,
      .shapes = mean_variance_norm_shapes,
      .decompose = decompose_mean_variance_norm,
  });
  operators.add({
      .name = "LRN",
      .attributes =
          {{"alpha", 1e-4F}, {"beta", 0.75F}, {"bias", 1.0F}, required_attribute<int64_t>("size")},
      .types = floats,
      .shapes = lrn_shapes,
      .decompose = decompose_lrn,
  });
}

}  // namespace tenon
