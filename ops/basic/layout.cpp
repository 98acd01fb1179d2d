// Operators that reorder or repeat elements.
#include <algorithm>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

Ints permutation(const Attributes& attributes, int64_t rank) {
  if (!attributes.has("perm")) {
    Ints reversed = iota(0, rank);
    std::reverse(reversed.begin(), reversed.end());
    return reversed;
  }
  const Ints& order = attributes.integers("perm");
  require(std::ssize(order) == rank, "perm has {} axes, but the input has {}", order.size(), rank);
  for (const int64_t axis : order) {
    require(axis >= 0, "perm has the negative axis {}", axis);
  }
  return normalize_axes(order, rank);
}

void transpose_shapes(Inference& node) {
  Shape shape;
  for (const int64_t axis : permutation(node.attributes(), node.rank(0))) {
    shape.push_back(node.shape(0)[axis]);
  }
  node.set_shape(0, std::move(shape));
}

void transpose_kernel(const Call& call) {
  const Tensor& input = call.input(0);
  transpose_into(input, permutation(call.attributes(), input.rank()), call.output());
}

void expand_shapes(Inference& node) {
  if (const std::optional<Shape> target = shape_operand(node, 1)) {
    node.set_shape(0, broadcast(node.shape(0), *target));
  }
}

void expand_kernel(const Call& call) {
  broadcast_into(call.input(0), call.output());
}

void tile_shapes(Inference& node) {
  const std::optional<Shape> repeats = shape_operand(node, 1);
  Shape shape = repeats ? *repeats : unknown_shape(node.rank(0));
  unify(std::ssize(shape), node.rank(0), "the number of repeats and the input's rank");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = shape[axis] * node.shape(0)[axis];
  }
  node.set_shape(0, std::move(shape));
}

/// Gives each axis a new one in front, and expands those.
Values decompose_tile(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  const std::optional<int64_t> rank = rank_of(x);
  if (!rank) {
    return {};
  }
  Value* repeats = cast(builder, node.input(1), DType::kInt64);
  Ints new_axes;
  Ints interleaving;
  for (int64_t axis = 0; axis < *rank; ++axis) {
    new_axes.push_back(2 * axis);
    interleaving.insert(interleaving.end(), {axis, *rank + axis});
  }
  Value* sizes = sizes_of(builder, x);
  Value* both = concat(builder, {repeats, sizes}, 0);
  Value* target = builder.add("Gather", {both, builder.integers(interleaving)});
  Value* expanded = builder.add("Expand", {unsqueeze(builder, x, new_axes), target});
  return {reshape_to(builder, expanded, {builder.add("Mul", {repeats, sizes})})};
}

void tile_kernel(const Call& call) {
  const Tensor& input = call.input(0);
  const Ints repeats = call.input(1).integers();
  Ints spaced;
  Ints expanded;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    spaced.insert(spaced.end(), {1, input.dim(axis)});
    expanded.insert(expanded.end(), {repeats[axis], input.dim(axis)});
  }
  broadcast_into(input.reshaped(spaced), call.output().reshaped(expanded));
}

void check_block_size(Inference& node) {
  const int64_t block = node.attributes().integer("blocksize");
  require(block > 0, "blocksize is {}, but must be positive", block);
}

Dim block_size(const Inference& node) {
  require_rank(node, 0, 4);
  return node.attributes().integer("blocksize");
}

Dim whole_blocks(const Dim& size, const Dim& block) {
  require(!size.is_constant() || size.value() % block.value() == 0,
          "a size of {} does not divide into blocks of {}", size.range().low, block.value());
  return floor_div(size, block);
}

void depth_to_space_shapes(Inference& node) {
  const Dim block = block_size(node);
  const Shape& x = node.shape(0);
  node.set_shape(0, {x[0], whole_blocks(x[1], block * block), x[2] * block, x[3] * block});
}

void space_to_depth_shapes(Inference& node) {
  const Dim block = block_size(node);
  const Shape& x = node.shape(0);
  node.set_shape(
      0, {x[0], x[1] * block * block, whole_blocks(x[2], block), whole_blocks(x[3], block)});
}

/// Splits an image's axes into six, reorders those, and joins them into four again.
struct BlockShuffle {
  BlockShuffle(Builder& builder, const Node& node)
      : builder(builder),
        x(node.input(0)),
        block(builder.integers({node.attributes.integer("blocksize")})) {}

  Value* size(int64_t axis) const { return size_of(builder, x, axis); }
  Value* grown(Value* sizes) const { return builder.add("Mul", {sizes, block}); }
  Value* shrunk(Value* sizes) const { return builder.add("Div", {sizes, block}); }
  Values apply(const Values& split, const Ints& order, const Values& joined) const {
    return {reshape_to(builder, transpose(builder, reshape_to(builder, x, split), order), joined)};
  }

  Builder& builder;
  Value* x;
  Value* block;
};

Values decompose_depth_to_space(Builder& builder, const Node& node) {
  const BlockShuffle shuffle(builder, node);
  Value* block = shuffle.block;
  Value* batch = shuffle.size(0);
  Value* channels = shuffle.shrunk(shuffle.shrunk(shuffle.size(1)));
  Value* image = sizes_of(builder, node.input(0), 2);
  const Values joined{batch, channels, shuffle.grown(image)};
  if (node.attributes.text("mode") == "DCR") {
    return shuffle.apply({batch, block, block, channels, image}, {0, 3, 4, 1, 5, 2}, joined);
  }
  return shuffle.apply({batch, channels, block, block, image}, {0, 1, 4, 2, 5, 3}, joined);
}

Values decompose_space_to_depth(Builder& builder, const Node& node) {
  const BlockShuffle shuffle(builder, node);
  Value* batch = shuffle.size(0);
  Value* channels = shuffle.size(1);
  Value* height = shuffle.shrunk(shuffle.size(2));
  Value* width = shuffle.shrunk(shuffle.size(3));
  return shuffle.apply({batch, channels, height, shuffle.block, width, shuffle.block},
                       {0, 3, 5, 1, 2, 4},
                       {batch, shuffle.grown(shuffle.grown(channels)), height, width});
}

void reverse_sequence_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  require_rank(node, 1, 1);
  const int64_t batch_axis = node.attributes().integer("batch_axis");
  const int64_t time_axis = node.attributes().integer("time_axis");
  require((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
          "one of batch_axis and time_axis must be 0 and the other 1, not {} and {}", batch_axis,
          time_axis);
  unify(node.shape(0)[batch_axis], node.shape(1)[0], "the batch size and the number of lengths");
  node.set_shape(0, node.shape(0));
}

void reverse_sequence_kernel(const Call& call) {
  const Tensor& input = call.input(0);
  const Ints strides = strides_of(input.dims());
  const int64_t time_axis = call.attributes().integer("time_axis");
  const int64_t steps = input.dim(time_axis);
  int64_t first = 0;
  for (const int64_t length : call.input(1).integers()) {
    if (length < 0 || length > steps) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "a sequence length is {}, but there are {} steps", length,
           steps);
    }
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t source = step < length ? length - 1 - step : step;
      copy_elements(input, first + source * strides[time_axis], call.output(),
                    first + step * strides[time_axis], strides[1]);
    }
    first += strides[1 - time_axis];
  }
}

}  // namespace

void add_layout_operators(OperatorSet& operators) {
  operators.add({
      .name = "Transpose",
      .attributes = {optional_attribute<Ints>("perm")},
      .traits = kTransposes,
      .shapes = transpose_shapes,
      .elements = track_movement(transpose_kernel),
      .kernel = transpose_kernel,
  });
  operators.add({
      .name = "Expand",
      .inputs = {2},
      .shape_operands = {1},
      .types = data_and_indices(),
      .shapes = expand_shapes,
      .elements = track_movement(expand_kernel),
      .kernel = expand_kernel,
  });
  operators.add({
      .name = "Tile",
      .inputs = {2},
      .shape_operands = {1},
      .types = data_and_indices(),
      .shapes = tile_shapes,
      .elements = track_movement(tile_kernel),
      .kernel = tile_kernel,
      .decompose = decompose_tile,
  });
  operators.add({
      .name = "DepthToSpace",
      .attributes = {required_attribute<int64_t>("blocksize"),
                     {"mode", std::string("DCR"), {"DCR", "CRD"}}},
      .types = check_block_size,
      .shapes = depth_to_space_shapes,
      .decompose = decompose_depth_to_space,
  });
  operators.add({
      .name = "SpaceToDepth",
      .attributes = {required_attribute<int64_t>("blocksize")},
      .types = check_block_size,
      .shapes = space_to_depth_shapes,
      .decompose = decompose_space_to_depth,
  });
  operators.add({
      .name = "ReverseSequence",
      .inputs = {2},
      .attributes = {{"batch_axis", int64_t{1}}, {"time_axis", int64_t{0}}},
      .types = data_and_indices(),
      .shapes = reverse_sequence_shapes,
      .kernel = reverse_sequence_kernel,
  });
}

}  // namespace tenon
