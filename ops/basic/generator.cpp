// Operators that make a regular pattern: constants, ranges, diagonals, one-hot rows.
#include <cmath>

#include "ops/basic/operators.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"
#include "ops/support/rules.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

Tensor fill_value(const Attributes& attributes) {
  const Tensor& value = attributes.tensor("value");
  require(value.size() == 1, "value has {} elements, but must have one", value.size());
  return value.reshaped({});
}

void constant_of_shape_types(Inference& node) {
  require_type(node, 0, Types::kIndex);
  node.set_dtype(0, fill_value(node.attributes()).dtype());
}

void constant_of_shape_shapes(Inference& node) {
  if (std::optional<Shape> shape = shape_operand(node, 0)) {
    node.set_shape(0, std::move(*shape));
  }
}

void constant_of_shape_kernel(const Call& call) {
  broadcast_into(fill_value(call.attributes()), call.output());
}

Values decompose_constant_of_shape(Builder& builder, const Node& node) {
  return {builder.add("Expand", {builder.constant(fill_value(node.attributes)), node.input(0)})};
}

Dim integer_range_length(const Inference& node) {
  const auto start = node.elements(0);
  const auto limit = node.elements(1);
  const std::optional<Ints> delta = node.integers(2);
  if (!start || !limit || !delta) {
    return Dim::unknown();
  }
  require(delta->at(0) != 0, "delta is 0");
  const Dim direction = delta->at(0) > 0 ? 1 : -1;
  return ceil_div(max((limit->at(0) - start->at(0)) * direction, 0), delta->at(0) * direction);
}

Dim real_range_length(const Inference& node) {
  const std::optional<Tensor> start = node.constant(0);
  const std::optional<Tensor> limit = node.constant(1);
  const std::optional<Tensor> delta = node.constant(2);
  if (!start || !limit || !delta) {
    return Dim::unknown();
  }
  require(scalar_of<double>(*delta) != 0, "delta is 0");
  double distance = scalar_of<double>(*limit) - scalar_of<double>(*start);
  if (node.dtype(0) == DType::kFloat32) {
    distance = static_cast<float>(distance);
  }
  const double length = std::ceil(distance / scalar_of<double>(*delta));
  require(length < 0x1p62, "the range would have {} elements", length);
  return static_cast<int64_t>(std::max(length, 0.0));
}

void range_shapes(Inference& node) {
  for (size_t input = 0; input < node.input_count(); ++input) {
    require_scalar(node, input);
  }
  node.set_shape(0,
                 {is_float(node.dtype(0)) ? real_range_length(node) : integer_range_length(node)});
}

void range_kernel(const Call& call) {
  visit_wide(call.output().dtype(), [&]<class T>(T) {
    const T start = scalar_of<T>(call.input(0));
    const T delta = scalar_of<T>(call.input(2));
    std::vector<T> values(call.output().size());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = arithmetic::kAdd(start, arithmetic::kMultiply(static_cast<T>(i), delta));
    }
    narrow(values, call.output());
  });
}

/// column - row, for each element of the matrix on the last two axes.
Value* diagonal_numbers(Builder& builder, Value* x) {
  const auto positions = [&](int64_t axis) {
    return builder.add(
        "Range", {scalar(builder, DType::kInt64, 0), as_scalar(builder, size_of(builder, x, axis)),
                  scalar(builder, DType::kInt64, 1)});
  };
  return builder.add("Sub", {positions(-1), unsqueeze(builder, positions(-2), {1})});
}

void eye_like_types(Inference& node) {
  if (node.attributes().has("dtype")) {
    node.set_dtype(0, dtype_attribute(node.attributes(), "dtype"));
  }
}

void eye_like_shapes(Inference& node) {
  require_rank(node, 0, 2);
  node.set_shape(0, node.shape(0));
}

Values decompose_eye_like(Builder& builder, const Node& node) {
  Value* k = builder.constant(Tensor::scalar(node.attributes.integer("k")));
  Value* on_diagonal = builder.add("Equal", {diagonal_numbers(builder, node.input(0)), k});
  return {cast(builder, on_diagonal, node.output()->type.dtype)};
}

void trilu_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  require_scalar(node, 1);
  node.set_shape(0, node.shape(0));
}

Values decompose_trilu(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  Value* k = node.input(1) != nullptr
                 ? cast(builder, as_scalar(builder, node.input(1)), DType::kInt64)
                 : scalar(builder, DType::kInt64, 0);
  Value* dropped = builder.add(node.attributes.flag("upper") ? "Less" : "Greater",
                               {diagonal_numbers(builder, x), k});
  return {builder.add("Where", {dropped, scalar_like(builder, x, 0), x})};
}

void one_hot_types(Inference& node) {
  require_type(node, 0, Types::kNumeric);
  require_type(node, 1, Types::kNumeric);
  node.set_dtype(0, node.dtype(2));
}

Dim one_hot_depth(const Inference& node) {
  if (const std::optional<Tensor> depth = node.constant(1)) {
    return scalar_of<int64_t>(*depth);
  }
  const auto elements = node.elements(1);
  return elements ? elements->at(0) : Dim::unknown();
}

void one_hot_shapes(Inference& node) {
  require_scalar(node, 1);
  unify(product(node.shape(2)), 2, "the number of values");
  const Dim depth = one_hot_depth(node);
  require_size(depth, "depth");
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0) + 1);
  shape.insert(shape.begin() + axis, depth);
  node.set_shape(0, std::move(shape));
}

void one_hot_kernel(const Call& call) {
  const Tensor& values = call.input(2);
  const Tensor& output = call.output();
  copy_region(output.dims(), {values, Ints(output.rank(), 0)}, region_of(output));
  const AroundAxis layout(output.dims(), call.attributes().integer("axis"));
  const Ints indices = widen<int64_t>(call.input(0));
  for (int64_t outer = 0; outer < layout.outer; ++outer) {
    for (int64_t inner = 0; inner < layout.inner; ++inner) {
      const int64_t index = indices[outer * layout.inner + inner];
      if (index >= -layout.size && index < layout.size) {
        const int64_t hot = layout.offset(outer, normalize_index(index, layout.size), inner);
        copy_elements(values, 1, output, hot, 1);
      }
    }
  }
}

}  // namespace

void add_generator_operators(OperatorSet& operators) {
  operators.add({
      .name = "ConstantOfShape",
      .attributes = {{"value", Tensor::list<float>({0})}},
      .shape_operands = {0},
      .types = constant_of_shape_types,
      .shapes = constant_of_shape_shapes,
      .kernel = constant_of_shape_kernel,
      .decompose = decompose_constant_of_shape,
  });
  operators.add({
      .name = "Range",
      .inputs = {3},
      .shape_operands = {0, 1, 2},
      .traits = kAnyRank,
      .types = same_types(Types::kNumeric),
      .shapes = range_shapes,
      .kernel = range_kernel,
  });
  operators.add({
      .name = "EyeLike",
      .attributes = {optional_attribute<int64_t>("dtype"), {"k", int64_t{0}}},
      .types = eye_like_types,
      .shapes = eye_like_shapes,
      .decompose = decompose_eye_like,
  });
  operators.add({
      .name = "Trilu",
      .inputs = {1, 2},
      .attributes = {{"upper", int64_t{1}}},
      .types = data_and_indices(),
      .shapes = trilu_shapes,
      .decompose = decompose_trilu,
  });
  operators.add({
      .name = "OneHot",
      .inputs = {3},
      .attributes = {{"axis", int64_t{-1}}},
      .shape_operands = {1},
      .types = one_hot_types,
      .shapes = one_hot_shapes,
      .kernel = one_hot_kernel,
  });
}

}  // namespace tenon
