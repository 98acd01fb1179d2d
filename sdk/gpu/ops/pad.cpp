// Pad: a fill and a copy for a constant, and otherwise a lookup along each axis.
#include <algorithm>
#include <array>
#include <string>

#include "gpu/resample.hpp"

namespace tenon::gpu {
namespace {

/// What negative pads leave of the input, and where that starts in the output.
struct Interior {
  Tensor kept;
  Dims corner;
};

Interior interior_of(Binder& binder, Node node) {
  Tensor x = binder.input(node.input(0));
  Dims corner(x.rank());
  const Dims pads = binder.integers(node.input(1));
  const Dims axes = node.input(3) ? binder.integers(node.input(3)) : plain_order(x.rank());
  for (size_t index = 0; index < pads.size() / 2; ++index) {
    const int axis = axis_index(axes.empty() ? static_cast<int64_t>(index) : axes[index], x.rank());
    const auto cropped = [&](int64_t pad) { return -std::clamp<int64_t>(pad, -x.dims[axis], 0); };
    const int64_t first = cropped(pads[index]);
    const int64_t count = x.dims[axis] - first - cropped(pads[index + pads.size() / 2]);
    x = x.sliced(axis, first, std::max<int64_t>(count, 0));
    corner[axis] = std::max<int64_t>(pads[index], 0);
  }
  return {x, corner};
}

void pad_with_constant(Binder& binder, Node node) {
  const auto [kept, corner] = interior_of(binder, node);
  Tensor y = binder.output_like(node.output(), kept);
  const bool is_given = node.input(2) && element_count(binder.dims(node.input(2))) > 0;
  const Tensor value =
      is_given ? binder.input(node.input(2)) : binder.table(std::array<Word, 2>{0, 0}, y.dtype);
  binder.copy(value.without_axes(0, value.rank()).broadcast_to(y.dims), y);
  for (int axis = 0; axis < y.rank(); ++axis) {
    y = y.sliced(axis, corner[axis], kept.dims[axis]);
  }
  binder.copy(kept, y);
}

int64_t repeated_index(std::string_view mode, int64_t index, int64_t size) {
  if (mode == "edge" || size == 1) {
    return std::clamp<int64_t>(index, 0, size - 1);
  }
  const int64_t period = mode == "wrap" ? size : 2 * size - 2;
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase;
}

Lowering compile_pad(Compiler& compiler, Node node) {
  const std::string_view mode = node.text("mode");
  if (mode == "constant") {
    return [node](Binder& binder) { pad_with_constant(binder, node); };
  }
  return [node, mode, resampler = Resampler(compiler, node.input(0), false)](Binder& binder) {
    Interior interior = interior_of(binder, node);
    Tensor& x = interior.kept;
    if (x.size() == 0) {
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "Pad in mode '" + std::string(mode) + "' has no elements to repeat");
    }
    const Dims dims = binder.dims(node.output());
    binder.require_fits(x.dtype, dims);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (dims[axis] != x.dims[axis]) {
        const auto source_of = [&](int64_t index) -> std::vector<SourceTap> {
          return {{repeated_index(mode, index - interior.corner[axis], x.dims[axis])}};
        };
        x = resampler.along(binder, x, axis, {dims[axis], 1, source_of});
      }
    }
    binder.alias(node.output(), x);
  };
}

const Family kPad{{"Pad", claim_any_type, compile_pad}};

}  // namespace
}  // namespace tenon::gpu
