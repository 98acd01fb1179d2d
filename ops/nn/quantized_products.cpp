// The products and convolutions of quantised tensors. All are decompositions, and all are exact.
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"
#include "ops/nn/products.hpp"

namespace tenon {
namespace {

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

/// A scale or zero point in another type. One for the whole tensor becomes a scalar.
Value* parameter_as(Builder& builder, Value* parameter, DType dtype) {
  Value* result = cast(builder, parameter, dtype);
  const Shape& shape = *parameter->type.shape;
  return !shape.empty() && is_per_tensor(shape) ? squeeze(builder, result, {0}) : result;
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

void add_quantized_product_operators(OperatorSet& operators) {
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
