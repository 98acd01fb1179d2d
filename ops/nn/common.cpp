#include "ops/nn/common.hpp"

#include <algorithm>
#include <cmath>

namespace tenon {

Shape shape_of_rank(const Inference& node, size_t input, int64_t rank) {
  require_rank(node, input, rank);
  return node.has_shape(input) ? node.shape(input) : unknown_shape(rank);
}

void require_shape(const Inference& node, size_t input, const Shape& shape, const char* what) {
  if (!node.has_input(input) || !node.has_shape(input)) {
    return;
  }
  const Shape& own = node.shape(input);
  const auto may_equal = [](const Dim& left, const Dim& right) { return !differ(left, right); };
  if (!std::equal(own.begin(), own.end(), shape.begin(), shape.end(), may_equal)) {
    fail(TENON_ERROR_INVALID_MODEL, "{} (input {}) has shape {}, but must have shape {}", what,
         input, to_string(own), to_string(shape));
  }
}

void same_shape_with_axis(Inference& node) {
  normalize_axis(node.attributes().integer("axis"), node.rank(0));
  node.set_shape(0, node.shape(0));
}

Dim divide_evenly(const Dim& size, const Dim& parts, const char* what) {
  if (size.is_constant() && parts.is_constant()) {
    require(parts.value() > 0 && size.value() % parts.value() == 0,
            "{} ({}) cannot be divided into {} equal parts", what, size.value(), parts.value());
  }
  return floor_div(size, parts);
}

Dim size_operand(const Inference& node, size_t input, int64_t least, const char* what) {
  require_scalar(node, input);
  const auto elements = node.elements(input);
  Dim size = elements ? elements->at(0) : Dim::unknown();
  if (size.is_constant()) {
    require(size.value() >= least, "{} is {}, but must be at least {}", what, size.value(), least);
  }
  return size;
}

int64_t positive_attribute(const Attributes& attributes, std::string_view name) {
  const int64_t value = attributes.integer(name);
  require(value > 0 && value <= INT32_MAX, "attribute '{}' is {}, but must be from 1 to {}", name,
          value, INT32_MAX);
  return value;
}

std::span<const Dim> spatial(const Shape& shape) {
  return std::span(shape).subspan(2);
}

std::span<const int64_t> spatial(const Tensor& tensor) {
  return std::span(tensor.dims()).subspan(2);
}

Shape joined(Shape first, std::span<const Dim> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

bool is_per_tensor(const Shape& parameter) {
  return parameter.size() <= 1 && product(parameter) == 1;
}

IntegerRange range_of_integers(DType dtype) {
  const double count = std::ldexp(1.0, bits_of(dtype));
  const double lowest = info_of(dtype).category == Category::kSigned ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

void store_rounded(std::vector<double> values, const Tensor& to) {
  if (is_integer(to.dtype())) {
    const IntegerRange range = range_of_integers(to.dtype());
    for (double& value : values) {
      value = std::clamp(std::nearbyint(value), range.lowest, range.highest);
    }
  }
  narrow(values, to);
}

std::vector<double> widen_or(const Call& call, size_t input, int64_t count, double fallback) {
  if (call.has_input(input)) {
    return widen<double>(call.input(input));
  }
  std::vector<double> values(count, fallback);
  return values;
}

bool has_known_ranks(const Node& node) {
  return std::all_of(node.inputs.begin(), node.inputs.end(),
                     [](const Value* input) { return input == nullptr || input->type.shape; });
}

Values as_outputs(Builder& builder, const Node& node, Values results) {
  results.resize(node.outputs.size());
  for (size_t index = 0; index < results.size(); ++index) {
    results[index] = cast(builder, results[index], node.output(index)->type.dtype);
  }
  return results;
}

Value* along_axis(Builder& builder, Value* list, int64_t axis, int64_t rank) {
  return axis + 1 < rank ? unsqueeze(builder, list, iota(1, rank - axis)) : list;
}

Value* positions_along(Builder& builder, Value* x, int64_t axis) {
  return builder.add(
      "Range", {scalar(builder, DType::kInt64, 0), squeeze(builder, size_of(builder, x, axis), {0}),
                scalar(builder, DType::kInt64, 1)});
}

Value* size_product(Builder& builder, Value* x, int64_t start, int64_t end) {
  Value* count = start < end ? size_of(builder, x, start) : builder.integers({1});
  for (int64_t axis = start + 1; axis < end; ++axis) {
    count = builder.add("Mul", {count, size_of(builder, x, axis)});
  }
  return count;
}

// These two spell out every size, since -1 cannot be resolved beside an empty axis.
Value* split_axis(Builder& builder, Value* x, int64_t axis, int64_t parts) {
  Value* count = builder.integers({parts});
  Value* rest = builder.add("Div", {size_of(builder, x, axis), count});
  return reshape_to(builder, x,
                    {sizes_of(builder, x, 0, axis), count, rest, sizes_of(builder, x, axis + 1)});
}

Value* merge_axes(Builder& builder, Value* x, int64_t axis) {
  return reshape_to(builder, x,
                    {sizes_of(builder, x, 0, axis), size_product(builder, x, axis, axis + 2),
                     sizes_of(builder, x, axis + 2)});
}

Value* one_if_zero(Builder& builder, Value* x) {
  return builder.add("Where", {with_scalar(builder, "Equal", x, 0), scalar_like(builder, x, 1), x});
}

}  // namespace tenon
