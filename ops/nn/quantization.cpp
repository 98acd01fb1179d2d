// To and from quantised tensors. All are decompositions, and all are exact.
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

/// An attribute that names an element type, or holds 0 for none.
std::optional<DType> optional_dtype(const Attributes& attributes, std::string_view name) {
  return attributes.flag(name) ? std::optional(dtype_attribute(attributes, name)) : std::nullopt;
}

void quantize_types(Inference& node) {
  require_type(node, 0, Types::kNumeric);
  require_type(node, 1, Types::kNumeric);
  const DType dtype = optional_dtype(node.attributes(), "output_dtype")
                          .value_or(node.has_input(2) ? node.dtype(2) : DType::kUint8);
  require_type(node, 2, dtype);
  require(dtype != DType::kBool && bits_of(dtype) <= 16, "{} is no type to quantise to",
          name_of(dtype));
  const DType precision = optional_dtype(node.attributes(), "precision").value_or(DType::kFloat32);
  require(is_float(precision), "the precision is {}, but must be a floating-point type",
          name_of(precision));
  node.set_dtype(0, dtype);
}

/// The type that arithmetic with this scale is done in.
DType scale_precision(DType scale) {
  return is_float(scale) && bits_of(scale) >= 16 ? scale : DType::kFloat32;
}

void dequantize_types(Inference& node) {
  require_type(node, 0, Types::kNumeric);
  require_type(node, 1, Types::kFloat);
  require_same_type(node, {0, 2});
  node.set_dtype(
      0,
      optional_dtype(node.attributes(), "output_dtype").value_or(scale_precision(node.dtype(1))));
}

/// A list of unknown length can only be one value when x lacks the axis that it would run along.
bool covers_tensor(const Shape& parameter, const Attributes& attributes, int64_t rank) {
  const int64_t axis = attributes.integer("axis");
  const bool lacks_axis = axis < -rank || axis >= rank;
  return is_per_tensor(parameter) ||
         (lacks_axis && parameter.size() == 1 && !differ(parameter[0], 1));
}

void linear_quantization_shapes(Inference& node) {
  const Shape& x = node.shape(0);
  const int64_t block = node.attributes().integer("block_size");
  require(block >= 0, "attribute 'block_size' is {}, but cannot be negative", block);
  for (const size_t input : {1, 2}) {
    if (!node.has_input(input) ||
        covers_tensor(node.shape(input), node.attributes(), node.rank(0))) {
      continue;
    }
    const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
    Shape expected{x[axis]};
    if (block > 0) {
      expected = x;
      expected[axis] = ceil_div(x[axis], block);
    }
    require_shape(node, input, expected, input == 1 ? "the scale" : "the zero point");
  }
  node.set_shape(0, x);
}

/// The scale or zero point of a QuantizeLinear or DequantizeLinear, ready to be combined with x.
Value* spread_parameter(Builder& builder, const Node& node, size_t input, DType dtype) {
  Value* x = node.input(0);
  const int64_t rank = *rank_of(x);
  Value* parameter = cast(builder, node.input(input), dtype);
  if (covers_tensor(*parameter->type.shape, node.attributes, rank)) {
    return rank_of(parameter) == 0 ? parameter : reshape(builder, parameter, {});
  }
  const int64_t axis = normalize_axis(node.attributes.integer("axis"), rank);
  const int64_t block = node.attributes.integer("block_size");
  if (block == 0) {
    return along_axis(builder, parameter, axis, rank);
  }
  Value* block_size = builder.integers({block});
  // Fails unless there is one value for each block, which Gather would not notice.
  Value* rounded_up =
      builder.add("Add", {size_of(builder, x, axis), builder.integers({block - 1})});
  parameter = reshape_to(
      builder, parameter,
      {sizes_of(builder, parameter, 0, axis), builder.add("Div", {rounded_up, block_size}),
       sizes_of(builder, parameter, axis + 1)});
  Value* blocks = builder.add("Div", {positions_along(builder, x, axis), block_size});
  return builder.add("Gather", {parameter, blocks}, {{"axis", axis}});
}

Values decompose_quantize(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  const DType dtype = node.output()->type.dtype;
  const DType precision = optional_dtype(node.attributes, "precision")
                              .value_or(scale_precision(node.input(1)->type.dtype));
  Value* y = builder.add("Div", {cast(builder, node.input(0), precision),
                                 spread_parameter(builder, node, 1, precision)});
  y = at_least_float32(builder, y);
  if (is_integer(dtype)) {
    y = builder.add("Round", {y});
  }
  if (node.input(2) != nullptr) {
    y = builder.add("Add", {y, spread_parameter(builder, node, 2, y->type.dtype)});
  }
  if (is_integer(dtype)) {
    const IntegerRange range = range_of_integers(dtype);
    y = builder.add(
        "Clip", {y, scalar_like(builder, y, range.lowest), scalar_like(builder, y, range.highest)});
  }
  return {builder.add(
      "Cast", {y},
      {{"to", static_cast<int64_t>(dtype)}, {"saturate", node.attributes.integer("saturate")}})};
}

Values decompose_dequantize(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  const DType dtype =
      node.output()->type.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  Value* x = cast(builder, node.input(0), dtype);
  if (node.input(2) != nullptr) {
    x = builder.add("Sub", {x, spread_parameter(builder, node, 2, dtype)});
  }
  return as_outputs(builder, node,
                    {builder.add("Mul", {x, spread_parameter(builder, node, 1, dtype)})});
}

void dynamic_quantize_types(Inference& node) {
  require_type(node, 0, DType::kFloat32);
  node.set_dtype(0, DType::kUint8);
  node.set_dtype(2, DType::kUint8);
}

void dynamic_quantize_shapes(Inference& node) {
  if (node.has_shape(0)) {
    node.set_shape(0, node.shape(0));
  }
  node.set_shape(1, {});
  node.set_shape(2, {});
}

Values decompose_dynamic_quantize(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  // The range takes in 0, so that it can be represented exactly.
  Value* low = with_scalar(builder, "Min", builder.add("ReduceMin", {x}, {{"keepdims", 0}}), 0);
  Value* high = with_scalar(builder, "Max", builder.add("ReduceMax", {x}, {{"keepdims", 0}}), 0);
  Value* scale =
      one_if_zero(builder, with_scalar(builder, "Div", builder.add("Sub", {high, low}), UINT8_MAX));
  Value* zero_point = builder.add("QuantizeLinear", {builder.add("Neg", {low}), scale});
  Value* y = builder.add("QuantizeLinear", {x, scale, zero_point});
  return as_outputs(builder, node, {y, scale, zero_point});
}

}  // namespace

void add_quantization_operators(OperatorSet& operators) {
  operators.add({
      .name = "QuantizeLinear",
      .inputs = {2, 3},
      .attributes =
          {{"axis", 1}, {"block_size", 0}, {"output_dtype", 0}, {"precision", 0}, {"saturate", 1}},
      .traits = kQuantises,
      .types = quantize_types,
      .shapes = linear_quantization_shapes,
      .decompose = decompose_quantize,
  });
  operators.add({
      .name = "DequantizeLinear",
      .inputs = {2, 3},
      .attributes = {{"axis", 1}, {"block_size", 0}, {"output_dtype", 0}},
      .traits = kNeverFolded | kDequantises,
      .types = dequantize_types,
      .shapes = linear_quantization_shapes,
      .decompose = decompose_dequantize,
  });
  operators.add({
      .name = "DynamicQuantizeLinear",
      .outputs = {1, 3},
      .traits = kAnyRank,
      .types = dynamic_quantize_types,
      .shapes = dynamic_quantize_shapes,
      .decompose = decompose_dynamic_quantize,
  });
}

}  // namespace tenon
