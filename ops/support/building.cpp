#include "ops/support/building.hpp"

#include "ops/support/wide.hpp"

namespace tenon {

Value* scalar(Builder& builder, DType dtype, double number) {
  return builder.constant(make_tensor<double>(dtype, {}, {number}));
}

Value* scalar_like(Builder& builder, const Value* like, double number) {
  return scalar(builder, like->type.dtype, number);
}

Value* with_scalar(Builder& builder, std::string_view op, Value* x, double number) {
  return builder.add(op, {x, scalar_like(builder, x, number)});
}

Value* cast(Builder& builder, Value* x, DType dtype) {
  if (x->type.dtype == dtype) {
    return x;
  }
  return builder.add("Cast", {x}, {{"to", static_cast<int64_t>(dtype)}});
}

Value* at_least_float32(Builder& builder, Value* x) {
  const DType dtype = x->type.dtype;
  return is_float(dtype) && bits_of(dtype) < 32 ? cast(builder, x, DType::kFloat32) : x;
}

Value* as_real(Builder& builder, Value* x) {
  return is_float(x->type.dtype) ? at_least_float32(builder, x) : cast(builder, x, DType::kFloat64);
}

Value* as_scalar(Builder& builder, Value* x) {
  return rank_of(x) == 0 ? x : reshape(builder, x, {});
}

Value* reshape(Builder& builder, Value* x, const Ints& dims) {
  return builder.add("Reshape", {x, builder.integers(dims)});
}

Value* transpose(Builder& builder, Value* x, Ints order) {
  return builder.add("Transpose", {x}, {{"perm", std::move(order)}});
}

Value* unsqueeze(Builder& builder, Value* x, const Ints& axes) {
  return builder.add("Unsqueeze", {x, builder.integers(axes)});
}

Value* squeeze(Builder& builder, Value* x, const Ints& axes) {
  return builder.add("Squeeze", {x, builder.integers(axes)});
}

Value* slice(Builder& builder, Value* x, int64_t axis, int64_t start, int64_t end) {
  return builder.add(
      "Slice", {x, builder.integers({start}), builder.integers({end}), builder.integers({axis})});
}

Value* concat(Builder& builder, Values parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : builder.add("Concat", std::move(parts), {{"axis", axis}});
}

Value* reduce(Builder& builder, std::string_view op, Value* x, const Ints& axes, bool keep_dims) {
  return builder.add(
      op, {x, builder.integers(axes)},
      {{"keepdims", int64_t{keep_dims}}, {"noop_with_empty_axes", int64_t{axes.empty()}}});
}

Value* sizes_of(Builder& builder, Value* x, int64_t start, int64_t end) {
  return builder.add("Shape", {x}, {{"start", start}, {"end", end}});
}

Value* size_of(Builder& builder, Value* x, int64_t axis) {
  // Nothing has checked the axis while the rank is unknown.
  const bool has_next = axis != -1 && axis != INT64_MAX;
  return sizes_of(builder, x, axis, has_next ? axis + 1 : INT64_MAX);
}

Value* reshape_to(Builder& builder, Value* x, Values size_lists) {
  Value* shape =
      size_lists.empty() ? builder.integers({}) : concat(builder, std::move(size_lists), 0);
  return builder.add("Reshape", {x, shape}, {{"allowzero", int64_t{1}}});
}

std::optional<int64_t> rank_of(const Value* value) {
  if (!value->type.shape) {
    return std::nullopt;
  }
  return std::ssize(*value->type.shape);
}

std::optional<Ints> constant_integers(const Value* value) {
  if (value == nullptr || !value->constant || !value->constant->is_small() ||
      is_float(value->type.dtype)) {
    return std::nullopt;
  }
  return value->constant->load().integers();
}

std::optional<Ints> optional_list(const Node& node, size_t input) {
  return node.input(input) != nullptr ? constant_integers(node.input(input)) : Ints{};
}

}  // namespace tenon
