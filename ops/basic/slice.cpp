// Cutting tensors apart and joining them.
#include <algorithm>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

/// Where a bound of Slice falls on an axis; it may be off either end.
Dim position_of_bound(const Dim& bound, const Dim& size) {
  if (bound.is_constant()) {
    // Exporters write "to the end" with the limits of int32 as well as those of int64.
    const int64_t far = size.is_constant() ? (size + 1).value() : INT32_MAX;
    if (bound.value() >= far) {
      return size;
    }
    if (bound.value() <= -far) {
      return -1;
    }
  }
  const Dim is_negative = min(max(-bound, 0), 1);
  return bound + is_negative * size;
}

/// The part of an axis that Slice keeps.
struct Cut {
  Dim first;
  Dim count;
};

Cut cut_axis(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  require(step != 0, "a step is 0");
  constexpr int64_t kLongerThanAnyAxis = int64_t{1} << 56;
  step = std::clamp(step, -kLongerThanAnyAxis, kLongerThanAnyAxis);
  const Dim from = position_of_bound(start, size);
  const Dim to = position_of_bound(end, size);
  if (step > 0) {
    // Subtracting before clamping lets sizes cancel: the last k of n elements are min(n, k).
    const Dim last = min(to, size);
    return {max(from, 0), ceil_div(max(min(last - from, last), 0), step)};
  }
  const Dim first = min(max(from, 0), size - 1);
  return {first, ceil_div(max(first - max(to, -1), 0), -step)};
}

void slice_shapes(Inference& node) {
  Dim count = 0;
  for (size_t input = 1; input < node.input_count(); ++input) {
    if (node.has_input(input)) {
      require_rank(node, input, 1);
      const Dim& length = node.shape(input)[0];
      count = input == 1 ? length : unify(count, length, "the number of starts, ends, axes, steps");
    }
  }
  const std::optional<Ints> listed = optional_list(node, 3);
  if (!listed || !count.is_constant()) {
    node.set_shape(0, unknown_shape(node.rank(0)));
    return;
  }
  require_at_most(count, node.rank(0), "the number of sliced axes");
  const Ints axes =
      node.has_input(3) ? normalize_axes(*listed, node.rank(0)) : iota(0, count.value());
  const auto starts = node.elements(1);
  const auto ends = node.elements(2);
  const std::optional<Ints> steps = node.has_input(4) ? node.integers(4) : Ints(axes.size(), 1);
  Shape shape = node.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = shape[axes[i]];
    size = starts && ends && steps ? cut_axis(size, (*starts)[i], (*ends)[i], (*steps)[i]).count
                                   : Dim::unknown();
  }
  node.set_shape(0, std::move(shape));
}

void slice_kernel(const Call& call) {
  const Tensor& input = call.input(0);
  const Ints starts = call.input(1).integers();
  const Ints ends = call.input(2).integers();
  const Ints axes = call.has_input(3) ? call.input(3).integers() : iota(0, std::ssize(starts));
  const Ints steps = call.has_input(4) ? call.input(4).integers() : Ints(axes.size(), 1);
  Region source = region_of(input);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalize_axis(axes[i], input.rank());
    const Cut cut = cut_axis(input.dim(axis), starts[i], ends[i], steps[i]);
    source.first += cut.first.value() * source.strides[axis];
    // A step that is never taken may be large enough to overflow.
    source.strides[axis] *= cut.count.value() > 1 ? steps[i] : 1;
  }
  copy_region(call.output().dims(), source, region_of(call.output()));
}

/// The part of `whole` from a position along an axis on.
Region region_from(const Tensor& whole, int64_t axis, int64_t position) {
  Region region = region_of(whole);
  region.first = position * region.strides[normalize_axis(axis, whole.rank())];
  return region;
}

void concat_shapes(Inference& node) {
  Shape shape = node.shape(0);
  const int64_t joined = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  for (size_t input = 1; input < node.input_count(); ++input) {
    require_rank(node, input, node.rank(0));
    for (int64_t axis = 0; axis < node.rank(0); ++axis) {
      const Dim& size = node.shape(input)[axis];
      shape[axis] = axis == joined ? shape[axis] + size
                                   : unify(shape[axis], size, "the size off the joined axis");
    }
  }
  node.set_shape(0, std::move(shape));
}

void concat_kernel(const Call& call) {
  const int64_t axis = call.attributes().integer("axis");
  int64_t position = 0;
  for (size_t index = 0; index < call.input_count(); ++index) {
    const Tensor& part = call.input(index);
    copy_region(part.dims(), region_of(part), region_from(call.output(), axis, position));
    position += part.dim(axis);
  }
}

Shape split_sizes(const Inference& node, const Dim& total) {
  const auto count = static_cast<int64_t>(node.output_count());
  if (!node.has_input(1)) {
    const Attributes& attributes = node.attributes();
    const int64_t asked = attributes.has("num_outputs") ? attributes.integer("num_outputs") : count;
    require(asked == count, "num_outputs is {}, but there are {} outputs", asked, count);
    Shape sizes(count, ceil_div(total, count));
    sizes.back() = total - sizes.front() * (count - 1);
    return sizes;
  }
  require_rank(node, 1, 1);
  unify(node.shape(1)[0], count, "the number of parts and of outputs");
  const std::optional<Shape> sizes = node.elements(1);
  if (!sizes) {
    return unknown_shape(count);
  }
  Dim sum = 0;
  for (const Dim& size : *sizes) {
    sum = sum + size;
  }
  unify(sum, total, "the sum of the parts and the size of the axis");
  return *sizes;
}

void split_shapes(Inference& node) {
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  const Shape sizes = split_sizes(node, shape[axis]);
  for (size_t index = 0; index < sizes.size(); ++index) {
    require_size(sizes[index], "the size of a part");
    shape[axis] = sizes[index];
    node.set_shape(index, shape);
  }
}

void split_kernel(const Call& call) {
  const int64_t axis = call.attributes().integer("axis");
  int64_t position = 0;
  for (size_t index = 0; index < call.output_count(); ++index) {
    const Tensor& part = call.output(index);
    copy_region(part.dims(), region_from(call.input(0), axis, position), region_of(part));
    position += part.dim(axis);
  }
}

Values decompose_split(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  const int64_t axis = node.attributes.integer("axis");
  const int64_t count = std::ssize(node.outputs);
  Value* sizes = node.input(1);
  if (sizes == nullptr) {
    // Slice cuts the last part short.
    Value* padded = builder.add("Add", {size_of(builder, x, axis), builder.integers({count - 1})});
    sizes = builder.add("Div", {padded, builder.integers(Ints(count, count))});
  }
  sizes = cast(builder, sizes, DType::kInt64);
  Values parts;
  Value* start = builder.integers({0});
  for (int64_t index = 0; index < count; ++index) {
    Value* end = builder.add("Add", {start, slice(builder, sizes, 0, index, index + 1)});
    parts.push_back(builder.add("Slice", {x, start, end, builder.integers({axis})}));
    start = end;
  }
  return parts;
}

}  // namespace

void add_slice_operators(OperatorSet& operators) {
  operators.add({
      .name = "Slice",
      .inputs = {3, 5},
      .shape_operands = {1, 2, 3, 4},
      .types = data_and_indices(),
      .shapes = slice_shapes,
      .elements = track_movement(slice_kernel),
      .kernel = slice_kernel,
  });
  operators.add({
      .name = "Concat",
      .inputs = {1, Arity::kMany},
      .attributes = {required_attribute<int64_t>("axis")},
      .types = same_types(Types::kAny),
      .shapes = concat_shapes,
      .elements = track_movement(concat_kernel, Arity::kMany),
      .kernel = concat_kernel,
  });
  operators.add({
      .name = "Split",
      .inputs = {1, 2},
      .outputs = {1, Arity::kMany},
      .attributes = {{"axis", int64_t{0}}, optional_attribute<int64_t>("num_outputs")},
      .shape_operands = {1},
      .types = data_and_indices(),
      .shapes = split_shapes,
      .elements = track_movement(split_kernel),
      .kernel = split_kernel,
      .decompose = decompose_split,
  });
}

}  // namespace tenon
