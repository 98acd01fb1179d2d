// Operators that move blocks of elements. Each is a view, or a few strided copies.
#include "cpu/ops/movement.hpp"

#include <string>

#include "cpu/ops/generate.hpp"
#include "cpu/ops/lines.hpp"
#include "cpu/ops/shape_operands.hpp"

namespace tenon::cpu {

Order order_to_grow(const Tensor& input) {
  const Order channels_last = channels_last_order(input.rank());
  const Order order = input.order();
  const Tensor compact = Tensor::dense(input.dtype, input.dims, order, input.address);
  const bool is_channels_last = !compact.is_plain() && compact.is_dense(channels_last);
  return is_channels_last ? channels_last : plain_order(input.rank());
}

namespace {

Kernel compile_slice(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    Tensor view = binder.input(node.input(0));
    const Dims counts = binder.dims(node.output());
    const IntegerList starts(binder, node.input(1));
    const IntegerList axes(binder, node.input(3));
    const IntegerList steps(binder, node.input(4));
    for (int64_t index = 0; index < starts.size(); ++index) {
      const int axis = axis_index(axes.empty() ? index : axes[index], view.rank());
      const int64_t size = view.dims[axis];
      const int64_t start = starts[index] < 0 ? starts[index] + size : starts[index];
      view = view.sliced(axis, std::clamp<int64_t>(start, 0, size - 1), counts[axis],
                         steps.empty() ? 1 : steps[index]);
    }
    binder.alias(node.output(), view);
  };
}

Kernel compile_split(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Tensor whole = binder.input(node.input(0));
    const int axis = axis_index(node.integer("axis"), whole.rank());
    int64_t start = 0;
    for (size_t index = 0; index < node.output_count(); ++index) {
      const int64_t count = binder.dims(node.output(index))[axis];
      binder.alias(node.output(index), whole.sliced(axis, start, count));
      start += count;
    }
  };
}

Kernel compile_expand(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Tensor input = binder.input(node.input(0));
    binder.alias(node.output(), input.broadcast_to(binder.dims(node.output())));
  };
}

Kernel compile_concat(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    Tensor largest = binder.input(node.input(0));
    for (size_t index = 1; index < node.input_count(); ++index) {
      const Tensor part = binder.input(node.input(index));
      largest = part.size() > largest.size() ? part : largest;
    }
    if (largest.dims == binder.dims(node.output())) {
      return binder.alias(node.output(), largest);
    }
    const Tensor whole = binder.output(node.output(), order_to_grow(largest));
    const int axis = axis_index(node.integer("axis"), whole.rank());
    int64_t start = 0;
    for (size_t index = 0; index < node.input_count(); ++index) {
      if (const Tensor part = binder.input(node.input(index)); part.size() > 0) {
        binder.copy(part, whole.sliced(axis, start, part.dims[axis]));
        start += part.dims[axis];
      }
    }
  };
}

Refusal claim_tile(Node node) {
  return node.input(0).rank() >= kMaxRank ? "too many axes" : claim_whole_bytes(node);
}

Kernel compile_tile(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    Tensor tiled = binder.input(node.input(0));
    const Order order = order_to_grow(tiled);
    const Dims target = binder.dims(node.output());
    for (int axis = tiled.rank() - 1; axis >= 0; --axis) {
      Dims grown = tiled.dims;
      grown[axis] = target[axis];
      if (tiled.dims[axis] == 1 || tiled.dims[axis] == target[axis]) {
        tiled = tiled.broadcast_to(grown);
        continue;
      }
      Tensor repeats = tiled;
      repeats.dims.insert(axis, target[axis] / tiled.dims[axis]);
      repeats.strides.insert(axis, 0);
      tiled = binder.temporary(tiled.dtype, grown, order);
      binder.copy(repeats, *tiled.reshaped(repeats.dims));
    }
    binder.alias(node.output(), tiled);
  };
}

/// DepthToSpace and SpaceToDepth are the same copy in opposite directions.
Kernel compile_depth_and_space(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Tensor input = binder.input(node.input(0));
    const Tensor output = binder.output(node.output(), order_to_grow(input));
    const bool to_space = node.is("DepthToSpace");
    const Tensor& deep = to_space ? input : output;
    const Tensor& wide = to_space ? output : input;
    const int64_t block = node.integer("blocksize");
    const int64_t images = wide.dims[0];
    const int64_t channels = wide.dims[1];
    const int64_t height = deep.dims[2];
    const int64_t width = deep.dims[3];
    const Tensor wide_blocks = *wide.reshaped({images, channels, height, block, width, block});
    const Tensor deep_blocks = to_space && node.text("mode") == "CRD"
                                   ? deep.reshaped({images, channels, block, block, height, width})
                                         ->permuted({0, 1, 4, 2, 5, 3})
                                   : deep.reshaped({images, block, block, channels, height, width})
                                         ->permuted({0, 3, 4, 1, 5, 2});
    binder.copy(to_space ? deep_blocks : wide_blocks, to_space ? wide_blocks : deep_blocks);
  };
}

/// Fills `line` along `axis` from its first `filled` elements. Each copy doubles what is filled.
void continue_pattern(Binder& binder, std::string_view mode, const Tensor& line, int axis,
                      int64_t filled) {
  const bool repeats_edge = mode == "edge" || filled == 1;
  while (filled < line.dims[axis]) {
    const int64_t missing = line.dims[axis] - filled;
    Tensor source = line.sliced(axis, filled - 1, missing, 0);
    if (!repeats_edge) {
      source = mode == "wrap" ? line.sliced(axis, 0, std::min(missing, filled))
                              : line.sliced(axis, filled - 2, std::min(missing, filled - 1), -1);
    }
    binder.copy(source, line.sliced(axis, filled, source.dims[axis]));
    filled += source.dims[axis];
  }
}

Kernel compile_pad(Compiler& /*compiler*/, Node node) {
  return [node, mode = node.text("mode")](Binder& binder) {
    // Negative pads crop the input first. What is left of it starts at `corner` in the output.
    Tensor kept = binder.input(node.input(0));
    Dims corner = Dims::filled(kept.rank(), 0);
    const IntegerList pads(binder, node.input(1));
    const IntegerList axes(binder, node.input(3));
    for (int64_t index = 0; index < pads.size() / 2; ++index) {
      const int axis = axis_index(axes.empty() ? index : axes[index], kept.rank());
      const int64_t size = kept.dims[axis];
      const int64_t first = -std::clamp<int64_t>(pads[index], -size, 0);
      const int64_t last = size + std::clamp<int64_t>(pads[index + pads.size() / 2], -size, 0);
      kept = kept.sliced(axis, first, std::max<int64_t>(last - first, 0));
      corner[axis] = std::max<int64_t>(pads[index], 0);
    }
    if (kept.size() > 0 && kept.dims == binder.dims(node.output())) {
      return binder.alias(node.output(), kept);
    }

    const Tensor padded = binder.output(node.output(), order_to_grow(kept));
    Tensor value;
    if (mode == "constant") {
      const bool given = node.input(2) && binder.dims(node.input(2)).product() > 0;
      value = given ? binder.input(node.input(2)) : scalar_of_bits(binder, kept.dtype, 0);
      value.dims = value.strides = {};
    }
    if (kept.size() == 0) {
      if (mode != "constant") {
        throw Error(TENON_ERROR_INVALID_ARGUMENT,
                    "Pad in mode '" + std::string(mode) + "' has no elements to repeat");
      }
      return binder.copy(value.broadcast_to(padded.dims), padded);
    }

    Tensor done = padded;
    for (int axis = 0; axis < kept.rank(); ++axis) {
      done = done.sliced(axis, corner[axis], kept.dims[axis]);
    }
    binder.copy(kept, done);
    for (int axis = kept.rank() - 1; axis >= 0; --axis) {
      const int64_t size = kept.dims[axis];
      const int64_t before = corner[axis];
      const int64_t after = padded.dims[axis] - before - size;
      if (mode == "constant") {
        for (const Tensor& border :
             {done.sliced(axis, -before, before), done.sliced(axis, size, after)}) {
          binder.copy(value.broadcast_to(border.dims), border);
        }
      } else {
        continue_pattern(binder, mode, done.sliced(axis, 0, size + after), axis, size);
        continue_pattern(binder, mode, done.sliced(axis, size - 1, size + before, -1), axis, size);
      }
      done = done.sliced(axis, -before, padded.dims[axis]);
    }
  };
}

const Family kMovements{
    {"Concat", claim_whole_bytes, compile_concat},
    {"DepthToSpace", claim_whole_bytes, compile_depth_and_space},
    {"Expand", claim_whole_bytes, compile_expand},
    {"Pad", claim_whole_bytes, compile_pad},
    {"Slice", claim_whole_bytes, compile_slice},
    {"SpaceToDepth", claim_whole_bytes, compile_depth_and_space},
    {"Split", claim_whole_bytes, compile_split},
    {"Tile", claim_tile, compile_tile},
};

}  // namespace
}  // namespace tenon::cpu
