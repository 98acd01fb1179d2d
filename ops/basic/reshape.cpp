// Operators that read a shape, or give the same elements another.
#include <algorithm>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"

namespace tenon {
namespace {

/// The sizes that a Shape node asks for.
template <class Size>
std::vector<Size> requested_sizes(const std::vector<Size>& sizes, const Attributes& attributes) {
  const int64_t rank = std::ssize(sizes);
  const auto clamped = [rank](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(attributes.integer("start"));
  const int64_t end = attributes.has("end") ? clamped(attributes.integer("end")) : rank;
  return {sizes.begin() + start, sizes.begin() + std::max(start, end)};
}

void shape_shapes(Inference& node) {
  if (node.has_shape(0)) {
    node.set_shape(0, {std::ssize(requested_sizes(node.shape(0), node.attributes()))});
  } else {
    node.set_shape(0, {Dim::unknown()});
  }
}

void shape_elements(Inference& node) {
  node.set_elements(0, requested_sizes(node.shape(0), node.attributes()));
}

void shape_kernel(const Call& call) {
  narrow(requested_sizes(call.input(0).dims(), call.attributes()), call.output());
}

void size_elements(Inference& node) {
  if (node.has_shape(0)) {
    node.set_elements(0, {product(node.shape(0))});
  }
}

/// The size that -1 stands for. Sizes on both sides cancel first, which keeps the quotient simple
/// when they are symbolic, and defined when they are zero.
Dim remaining_size(Shape input, const Shape& others) {
  Dim divisor = 1;
  for (const Dim& size : others) {
    const auto match = std::find(input.begin(), input.end(), size);
    if (match == input.end()) {
      divisor = divisor * size;
    } else {
      input.erase(match);
    }
  }
  require(divisor != 0, "-1 is ambiguous beside a size of 0");
  return floor_div(product(input), divisor);
}

/// Puts sizes in place of 0 and -1. A symbolic element is taken to be a size already.
Shape resolve_target(const Inference& node, Shape target) {
  const bool ranked = node.has_shape(0);
  const bool zero_copies = !node.attributes().flag("allowzero");
  std::optional<int64_t> open_axis;
  for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
    Dim& size = target[axis];
    if (size == -1) {
      require(!open_axis, "the new shape has -1 more than once");
      open_axis = axis;
    } else if (size == 0 && zero_copies) {
      require(!ranked || axis < node.rank(0), "the input has no axis {} to keep", axis);
      size = ranked ? node.shape(0)[axis] : Dim::unknown();
    } else {
      require_size(size, "a size in the new shape");
    }
  }
  if (open_axis) {
    Shape others = target;
    others.erase(others.begin() + *open_axis);
    target[*open_axis] = ranked ? remaining_size(node.shape(0), others) : Dim::unknown();
  }
  return target;
}

void reshape_shapes(Inference& node) {
  require_rank(node, 1, 1);
  const std::optional<Shape> target = elements_or_unknown(node, 1);
  if (!target) {
    return;
  }
  Shape shape = resolve_target(node, *target);
  if (node.has_shape(0) && differ(product(shape), product(node.shape(0)))) {
    fail(TENON_ERROR_INVALID_MODEL, "cannot reshape {} to {}", to_string(node.shape(0)),
         to_string(*target));
  }
  node.set_shape(0, std::move(shape));
}

void flatten_shapes(Inference& node) {
  if (!node.has_shape(0)) {
    node.set_shape(0, unknown_shape(2));
    return;
  }
  const std::span<const Dim> sizes = node.shape(0);
  const int64_t axis = node.attributes().integer("axis");
  const int64_t split = axis == node.rank(0) ? axis : normalize_axis(axis, node.rank(0));
  node.set_shape(0, {product(sizes.first(split)), product(sizes.subspan(split))});
}

Values decompose_flatten(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  const int64_t axis = node.attributes.integer("axis");
  Value* rows = reduce(builder, "ReduceProd", sizes_of(builder, x, 0, axis), {0});
  Value* columns = reduce(builder, "ReduceProd", sizes_of(builder, x, axis), {0});
  return {reshape_to(builder, x, {rows, columns})};
}

/// Every axis of size 1; nothing while a symbolic size may be one of them.
std::optional<Ints> unit_axes(const Shape& shape) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) {
      axes.push_back(axis);
    } else if (!differ(shape[axis], 1)) {
      return std::nullopt;
    }
  }
  return axes;
}

Ints other_axes(const Ints& axes, int64_t rank) {
  const std::vector<bool> listed = axis_mask(normalize_axes(axes, rank), rank);
  Ints others = iota(0, rank);
  std::erase_if(others, [&](int64_t axis) { return listed[axis]; });
  return others;
}

/// For axes that are not known yet: their number still gives the rank.
void change_rank_by_axes(Inference& node, int64_t direction) {
  if (const auto axes = node.has_input(1) ? elements_or_unknown(node, 1) : std::nullopt) {
    node.set_shape(0, unknown_shape(node.rank(0) + direction * std::ssize(*axes)));
  }
}

void squeeze_shapes(Inference& node) {
  const Shape& input = node.shape(0);
  const std::optional<Ints> axes = node.has_input(1) ? optional_list(node, 1) : unit_axes(input);
  if (!axes) {
    change_rank_by_axes(node, -1);
    return;
  }
  for (const int64_t axis : *axes) {
    unify(input[normalize_axis(axis, node.rank(0))], 1, "the size of a squeezed axis");
  }
  Shape shape;
  for (const int64_t axis : other_axes(*axes, node.rank(0))) {
    shape.push_back(input[axis]);
  }
  node.set_shape(0, std::move(shape));
}

Values decompose_squeeze(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  if (!x->type.shape) {
    return {};
  }
  const std::optional<Ints> axes =
      node.input(1) != nullptr ? constant_integers(node.input(1)) : unit_axes(*x->type.shape);
  if (!axes) {
    return {};
  }
  Value* kept = builder.integers(other_axes(*axes, *rank_of(x)));
  return {reshape_to(builder, x, {builder.add("Gather", {sizes_of(builder, x), kept})})};
}

/// For each axis of Unsqueeze's output, the input's axis; or the input's rank for a new one.
Ints unsqueezed_sources(const Ints& axes, int64_t rank) {
  Ints sources(rank + axes.size(), rank);
  int64_t next = 0;
  for (const int64_t axis : other_axes(axes, std::ssize(sources))) {
    sources[axis] = next++;
  }
  return sources;
}

void unsqueeze_shapes(Inference& node) {
  const std::optional<Ints> axes = optional_list(node, 1);
  if (!axes) {
    change_rank_by_axes(node, 1);
    return;
  }
  Shape shape;
  for (const int64_t source : unsqueezed_sources(*axes, node.rank(0))) {
    shape.push_back(source < node.rank(0) ? node.shape(0)[source] : 1);
  }
  node.set_shape(0, std::move(shape));
}

Values decompose_unsqueeze(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  const std::optional<Ints> axes = constant_integers(node.input(1));
  if (!axes || !x->type.shape) {
    return {};
  }
  Value* sizes = concat(builder, {sizes_of(builder, x), builder.integers({1})}, 0);
  Value* sources = builder.integers(unsqueezed_sources(*axes, *rank_of(x)));
  return {reshape_to(builder, x, {builder.add("Gather", {sizes, sources})})};
}

/// Completes an operator whose output has its input's elements, in their order.
Operator keeping_elements(Operator op) {
  op.types = data_and_indices();
  op.kernel = copy_input;
  op.elements = [](Inference& node) {
    if (auto elements = node.input(0).known_elements()) {
      set_tracked(node, std::move(*elements));
    }
  };
  return op;
}

}  // namespace

void add_reshape_operators(OperatorSet& operators) {
  operators.add({
      .name = "Shape",
      .attributes = {{"start", int64_t{0}}, optional_attribute<int64_t>("end")},
      .traits = kAnyRank | kReadsOnlyShapes,
      .types = same_types(Types::kAny, DType::kInt64),
      .shapes = shape_shapes,
      .elements = shape_elements,
      .kernel = shape_kernel,
  });
  operators.add({
      .name = "Size",
      .traits = kAnyRank | kReadsOnlyShapes,
      .types = same_types(Types::kAny, DType::kInt64),
      .shapes = [](Inference& node) { node.set_shape(0, {}); },
      .elements = size_elements,
      .kernel = [](const Call& call) { narrow(Ints{call.input(0).size()}, call.output()); },
  });
  operators.add(keeping_elements({
      .name = "Identity",
      .traits = kForwards,
      .decompose = [](Builder&, const Node& node) { return node.inputs; },
  }));
  operators.add(keeping_elements({
      .name = "Reshape",
      .inputs = {2},
      .attributes = {{"allowzero", int64_t{0}}},
      .shape_operands = {1},
      .traits = kAnyRank,
      .shapes = reshape_shapes,
  }));
  operators.add(keeping_elements({
      .name = "Flatten",
      .attributes = {{"axis", int64_t{1}}},
      .traits = kAnyRank,
      .shapes = flatten_shapes,
      .decompose = decompose_flatten,
  }));
  operators.add(keeping_elements({
      .name = "Squeeze",
      .inputs = {1, 2},
      .shape_operands = {1},
      .shapes = squeeze_shapes,
      .decompose = decompose_squeeze,
  }));
  operators.add(keeping_elements({
      .name = "Unsqueeze",
      .inputs = {2},
      .shape_operands = {1},
      .shapes = unsqueeze_shapes,
      .decompose = decompose_unsqueeze,
  }));
}

}  // namespace tenon
