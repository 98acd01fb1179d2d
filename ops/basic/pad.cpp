// Padding, which crops where it is negative.
#include <algorithm>

#include "ops/basic/operators.hpp"
#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"
#include "ops/support/rules.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

void pad_types(Inference& node) {
  require_type(node, 1, Types::kIndex);
  require_same_type(node, {0, 2});
  require_type(node, 3, Types::kIndex);
}

void pad_shapes(Inference& node) {
  require_rank(node, 1, 1);
  require_scalar(node, 2);
  const std::optional<Ints> listed = optional_list(node, 3);
  const std::optional<std::vector<Dim>> pads = node.elements(1);
  if (!listed) {
    node.set_shape(0, unknown_shape(node.rank(0)));
    return;
  }
  const Ints axes = axes_or_all(*listed, node.rank(0));
  unify(node.shape(1)[0], 2 * std::ssize(axes), "the number of pads and twice that of axes");
  const bool needs_source = node.attributes().text("mode") != "constant";
  Shape shape = node.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = shape[axes[i]];
    if (!pads) {
      size = Dim::unknown();
      continue;
    }
    const Dim& before = (*pads)[i];
    const Dim& after = (*pads)[axes.size() + i];
    const Dim kept = size + min(before, 0) + min(after, 0);
    size = size + before + after;
    require_size(size, "a size after cropping");
    require(!needs_source || kept.range().high > 0 || !differ(size, 0),
            "axis {} has no elements to pad with", axes[i]);
  }
  node.set_shape(0, std::move(shape));
}

/// How much comes before the input on each axis of the output.
Ints leading_pads(const Call& call) {
  const int64_t rank = call.input(0).rank();
  const Ints pads = call.input(1).integers();
  const Ints axes = axes_or_all(call.has_input(3) ? call.input(3).integers() : Ints{}, rank);
  Ints leading(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    leading[axes[i]] = pads[i];
  }
  return leading;
}

void pad_with_constant(const Call& call) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  if (call.has_input(2)) {
    broadcast_into(call.input(2).reshaped({}), output);
  } else {
    fill(output, 0);
  }
  const Ints leading = leading_pads(call);
  Region from = region_of(input);
  Region to = region_of(output);
  Ints overlap;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const int64_t cropped = -std::clamp<int64_t>(leading[axis], -input.dim(axis), 0);
    const int64_t added = std::clamp<int64_t>(leading[axis], 0, output.dim(axis));
    overlap.push_back(std::min(input.dim(axis) - cropped, output.dim(axis) - added));
    from.first += cropped * from.strides[axis];
    to.first += added * to.strides[axis];
  }
  copy_region(overlap, from, to);
}

/// Which of `size` elements a mode repeats at a position, which may be outside them.
int64_t source_of(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "edge" || size == 1) {
    return std::clamp<int64_t>(position, 0, size - 1);
  }
  const int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

/// Axis by axis. What is cropped away is not repeated.
void pad_with_elements(const Call& call, std::string_view mode) {
  const Ints leading = leading_pads(call);
  Tensor padded = call.input(0);
  for (int64_t axis = 0; axis < padded.rank(); ++axis) {
    Ints dims = padded.dims();
    dims[axis] = call.output().dim(axis);
    if (leading[axis] == 0 && dims == padded.dims()) {
      continue;
    }
    const int64_t cropped = std::max<int64_t>(-leading[axis], 0);
    const int64_t added = std::max<int64_t>(leading[axis], 0);
    const int64_t kept = std::min(padded.dim(axis) - cropped, dims[axis] - added);
    Ints positions = iota(-added, dims[axis] - added);
    for (int64_t& position : positions) {
      position = cropped + source_of(mode, position, kept);
    }
    const Tensor source = std::exchange(padded, Tensor(padded.dtype(), dims));
    take_into(source, axis, std::move(positions), padded);
  }
  copy_elements(padded, 0, call.output(), 0, padded.size());
}

void pad_kernel(const Call& call) {
  const std::string& mode = call.attributes().text("mode");
  if (mode == "constant") {
    pad_with_constant(call);
  } else {
    pad_with_elements(call, mode);
  }
}

Value* pad_axis(Builder& builder, Value* x, Value* filler, int64_t axis, int64_t before,
                int64_t after) {
  const auto border = [&](int64_t width) {
    const Values sizes{sizes_of(builder, x, 0, axis), builder.integers({width}),
                       sizes_of(builder, x, axis + 1)};
    return builder.add("Expand", {filler, concat(builder, sizes, 0)});
  };
  Values parts{x};
  if (before > 0) {
    parts.insert(parts.begin(), border(before));
  }
  if (after > 0) {
    parts.push_back(border(after));
  }
  Value* padded = concat(builder, parts, axis);
  if (before >= 0 && after >= 0) {
    return padded;
  }
  const int64_t start = -std::clamp<int64_t>(before, -INT64_MAX, 0);
  return slice(builder, padded, axis, start, after < 0 ? after : INT64_MAX);
}

Values decompose_pad(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  const std::optional<Ints> pads = constant_integers(node.input(1));
  const std::optional<Ints> listed = optional_list(node, 3);
  if (node.attributes.text("mode") != "constant" || !pads || !listed || !x->type.shape) {
    return {};
  }
  const Ints axes = axes_or_all(*listed, *rank_of(x));
  Value* filler =
      node.input(2) != nullptr ? as_scalar(builder, node.input(2)) : scalar_like(builder, x, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    x = pad_axis(builder, x, filler, axes[i], pads->at(i), pads->at(axes.size() + i));
  }
  return {x};
}

void center_crop_pad_shapes(Inference& node) {
  const Ints axes = axes_or_all(node.attributes().integers("axes"), node.rank(0));
  const std::optional<Shape> target = shape_operand(node, 1);
  const Shape sizes = target ? *target : unknown_shape(std::ssize(axes));
  unify(std::ssize(sizes), std::ssize(axes), "the number of sizes and of axes");
  Shape shape = node.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] = sizes[i];
  }
  node.set_shape(0, std::move(shape));
}

Values decompose_center_crop_pad(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  Value* sizes = sizes_of(builder, x);
  Value* axes = nullptr;
  if (!node.attributes.integers("axes").empty()) {
    axes = builder.integers(node.attributes.integers("axes"));
    sizes = builder.add("Gather", {sizes, axes});
  }
  Value* growth = builder.add("Sub", {cast(builder, node.input(1), DType::kInt64), sizes});
  // Truncation leaves the odd element to the end, both when padding and when cropping.
  Value* before = with_scalar(builder, "Div", growth, 2);
  Value* after = builder.add("Sub", {growth, before});
  return {builder.add("Pad", {x, concat(builder, {before, after}, 0), nullptr, axes})};
}

}  // namespace

void add_pad_operators(OperatorSet& operators) {
  operators.add({
      .name = "Pad",
      .inputs = {2, 4},
      .attributes = {{"mode", std::string("constant"), {"constant", "reflect", "edge", "wrap"}}},
      .shape_operands = {1, 3},
      .types = pad_types,
      .shapes = pad_shapes,
      .kernel = pad_kernel,
      .decompose = decompose_pad,
  });
  operators.add({
      .name = "CenterCropPad",
      .inputs = {2},
      .attributes = {optional_attribute<Ints>("axes")},
      .shape_operands = {1},
      .types = data_and_indices(),
      .shapes = center_crop_pad_shapes,
      .decompose = decompose_center_crop_pad,
  });
}

}  // namespace tenon
