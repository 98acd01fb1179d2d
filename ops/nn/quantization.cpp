// Quantisation, and the products of quantised tensors. All are decompositions, and all are exact.
#include <algorithm>

#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"
#include "ops/nn/products.hpp"

namespace tenon {
namespace {

/// Whether a scale or zero point is known to be one value for the whole tensor.
bool is_per_tensor(const Shape& parameter) {
  return parameter.size() <= 1 && product(parameter) == 1;
}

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

/// A scale or zero point in another type. One for the whole tensor becomes a scalar.
Value* parameter_as(Builder& builder, Value* parameter, DType dtype) {
  Value* result = cast(builder, parameter, dtype);
  const Shape& shape = *parameter->type.shape;
  return !shape.empty() && is_per_tensor(shape) ? squeeze(builder, result, {0}) : result;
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

/// Which inputs of a product hold the left and the right operand and what goes with them.
struct QuantizedOperand {
  size_t values;
  size_t zero_point;
  std::optional<size_t> scale = std::nullopt;
};

struct QuantizedProduct {
  QuantizedOperand left;
  QuantizedOperand right;
};

constexpr size_t kResultScale = 6;
constexpr size_t kResultZeroPoint = 7;
constexpr size_t kQuantizedBias = 8;
constexpr QuantizedProduct kIntegerProduct{{0, 2}, {1, 3}};
constexpr QuantizedProduct kRequantizedProduct{{0, 2, 1}, {3, 5, 4}};

const QuantizedProduct& layout_of(const Node& node) {
  return node.input_count() > kResultScale ? kRequantizedProduct : kIntegerProduct;
}

void require_byte_type(const Inference& node, size_t input) {
  const DType dtype = node.dtype(input);
  require(dtype != DType::kBool && bits_of(dtype) == 8, "input {} is {}, but must have 8 bits",
          input, name_of(dtype));
}

void quantized_product_types(Inference& node) {
  const auto& [left, right] = layout_of(node.node());
  for (const QuantizedOperand& operand : {left, right}) {
    require_byte_type(node, operand.values);
    require_same_type(node, {operand.values, operand.zero_point});
    if (operand.scale) {
      require_type(node, *operand.scale, Types::kFloat);
    }
    if (!node.node().is("QLinearMatMul")) {
      require_type(node, operand.values, Types::kInteger);
    }
  }
  node.set_dtype(0, DType::kInt32);
  if (left.scale) {
    require_type(node, kResultScale, Types::kFloat);
    require_byte_type(node, kResultZeroPoint);
    require_type(node, kQuantizedBias, DType::kInt32);
    node.set_dtype(0, node.dtype(kResultZeroPoint));
  }
}

/// Calls `check` with each of the operand's parameters that is given and is not per tensor.
template <class Check>
void check_parameters(const Inference& node, const QuantizedOperand& operand, Check check) {
  for (const size_t input : {operand.zero_point, operand.scale.value_or(operand.zero_point)}) {
    if (node.has_input(input) && !is_per_tensor(node.shape(input))) {
      check(input);
    }
  }
}

void quantized_conv_shapes(Inference& node) {
  const auto& [image, weights] = layout_of(node.node());
  const Shape shape = convolution_shape(node, weights.values).value();
  check_parameters(node, image, [&](size_t input) { require_shape(node, input, {1}, "a scalar"); });
  check_parameters(node, weights, [&](size_t input) {
    require_shape(node, input, {shape[1]}, "a list with a value for each output channel");
  });
  require_scalar(node, kResultScale);
  require_scalar(node, kResultZeroPoint);
  require_shape(node, kQuantizedBias, {shape[1]}, "the bias");
  node.set_shape(0, shape);
}

/// A parameter may differ by row on the left and by column on the right, never along the sum.
void require_matrix_parameters(const Inference& node, const QuantizedOperand& operand,
                               int64_t summed_axis) {
  check_parameters(node, operand, [&](size_t input) {
    require_least_rank(node, operand.values, 2);
    Shape lines = node.shape(operand.values);
    const auto summed = lines.end() + summed_axis;
    if (node.rank(input) == 1) {
      lines.erase(summed);
    } else {
      *summed = 1;
    }
    require_broadcasts_to(node, input, lines);
  });
}

void quantized_matmul_shapes(Inference& node) {
  const auto& [left, right] = layout_of(node.node());
  node.set_shape(0, matmul_shape(node, left.values, right.values));
  require_matrix_parameters(node, left, -1);
  require_matrix_parameters(node, right, -2);
  require_scalar(node, kResultScale);
  require_scalar(node, kResultZeroPoint);
}

/// Like parameter_as, with a list followed by this many axes of size 1.
Value* parameter_before(Builder& builder, Value* parameter, DType dtype, int64_t trailing_axes) {
  Value* result = parameter_as(builder, parameter, dtype);
  return rank_of(result) == 1 ? along_axis(builder, result, 0, trailing_axes + 1) : result;
}

/// The operand less its zero point, as int32 or, for a float8 type, as float32.
Value* centered_operand(Builder& builder, const Node& node, const QuantizedOperand& operand,
                        int64_t trailing_axes, DType dtype = DType::kInt32) {
  Value* x = cast(builder, node.input(operand.values), dtype);
  if (Value* zero_point = node.input(operand.zero_point)) {
    x = builder.add("Sub", {x, parameter_before(builder, zero_point, dtype, trailing_axes)});
  }
  return x;
}

Values decompose_conv_integer(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* x = centered_operand(builder, node, kIntegerProduct.left, 0);
  Value* weights = centered_operand(builder, node, kIntegerProduct.right, *rank_of(x) - 1);
  return {builder.add("Conv", {x, weights}, node.attributes)};
}

Values decompose_matmul_integer(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  return {builder.add("MatMul", {centered_operand(builder, node, kIntegerProduct.left, 1),
                                 centered_operand(builder, node, kIntegerProduct.right, 0)})};
}

/// The sums of a QLinearConv or QLinearMatMul, from the operator that stops short of rescaling.
Value* integer_sums(Builder& builder, const Node& node, const char* op) {
  const auto& [left, right] = kRequantizedProduct;
  return builder.add(op,
                     {node.input(left.values), node.input(right.values),
                      node.input(left.zero_point), node.input(right.zero_point)},
                     node.attributes);
}

/// A list of scales on the left or the right lines up with the sums after so many trailing axes.
Value* requantize(Builder& builder, const Node& node, Value* sums, int64_t left_trailing_axes,
                  int64_t right_trailing_axes) {
  const auto scale = [&](size_t input, int64_t trailing_axes) {
    return parameter_before(builder, node.input(input), DType::kFloat32, trailing_axes);
  };
  Value* factor =
      builder.add("Mul", {scale(*kRequantizedProduct.left.scale, left_trailing_axes),
                          scale(*kRequantizedProduct.right.scale, right_trailing_axes)});
  factor = builder.add("Div", {factor, scale(kResultScale, 0)});
  Value* y = builder.add("Mul", {cast(builder, sums, DType::kFloat32), factor});
  return builder.add("QuantizeLinear",
                     {y, scalar_like(builder, y, 1), node.input(kResultZeroPoint)});
}

Values decompose_qlinear_conv(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* sums = integer_sums(builder, node, "ConvInteger");
  const int64_t rank = *rank_of(sums);
  if (Value* bias = node.input(kQuantizedBias)) {
    sums = builder.add("Add", {sums, along_axis(builder, bias, 1, rank)});
  }
  return {requantize(builder, node, sums, 0, rank - 2)};
}

Values decompose_qlinear_matmul(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  const auto& [left, right] = kRequantizedProduct;
  const bool integers = is_integer(node.input(left.values)->type.dtype) &&
                        is_integer(node.input(right.values)->type.dtype);
  Value* sums =
      integers
          ? integer_sums(builder, node, "MatMulInteger")
          : builder.add("MatMul", {centered_operand(builder, node, left, 1, DType::kFloat32),
                                   centered_operand(builder, node, right, 0, DType::kFloat32)});
  const bool has_columns = rank_of(node.input(right.values)) != 1;
  return {requantize(builder, node, sums, has_columns ? 1 : 0, 0)};
}

Operator quantized_product(const char* name, Arity inputs, std::vector<AttributeSpec> attributes,
                           Rule shapes, Patch decompose) {
  return {
      .name = name,
      .inputs = inputs,
      .attributes = std::move(attributes),
      .traits = kComputeBound,
      .types = quantized_product_types,
      .shapes = std::move(shapes),
      .decompose = std::move(decompose),
  };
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

  operators.add(quantized_product("ConvInteger", {2, 4}, convolution_attributes(),
                                  quantized_conv_shapes, decompose_conv_integer));
  operators.add(quantized_product("QLinearConv", {8, 9}, convolution_attributes(),
                                  quantized_conv_shapes, decompose_qlinear_conv));
  operators.add(quantized_product("MatMulInteger", {2, 4}, {}, quantized_matmul_shapes,
                                  decompose_matmul_integer));
  operators.add(quantized_product("QLinearMatMul", {8}, {}, quantized_matmul_shapes,
                                  decompose_qlinear_matmul));
}

}  // namespace tenon
