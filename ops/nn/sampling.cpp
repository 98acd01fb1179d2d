// The operators that read an image at positions which are data: GridSample and DeformConv, with
// AffineGrid to make such positions.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/interpolation.hpp"
#include "ops/nn/operators.hpp"
#include "ops/nn/products.hpp"
#include "ops/nn/window.hpp"

namespace tenon {
namespace {

/// Mirrors an index into [0, size): at the centres of the outer pixels, or else at their edges.
int64_t reflected_index(int64_t index, int64_t size, bool at_centres) {
  const int64_t period = at_centres ? 2 * size - 2 : 2 * size;
  if (period <= 0) {
    return 0;
  }
  index = (index % period + period) % period;
  return index < size ? index : period - index - (at_centres ? 0 : 1);
}

class GridSampler {
 public:
  explicit GridSampler(const Attributes& attributes)
      : mode_(attributes.text("mode")),
        padding_(attributes.text("padding_mode")),
        align_corners_(attributes.flag("align_corners")) {}

  /// The image spans the coordinates [-1, 1].
  Samples along(double coordinate, int64_t size) const {
    const double fraction = (coordinate + 1) / 2;
    const double position = align_corners_ ? fraction * (size - 1) : fraction * size - 0.5;
    const Filter filter{mode_ == "cubic" ? Filter::Curve::kCubic : Filter::Curve::kLinear};
    Samples samples = filter.around(mode_ == "nearest" ? std::nearbyint(position) : position);
    if (padding_ == "border") {
      clamp_inside(samples, size);
    } else if (padding_ == "reflection") {
      for (Sample& sample : samples) {
        sample.index = reflected_index(sample.index, size, align_corners_);
      }
    }
    drop_outside(samples, size);
    merge_repeats(samples);
    return samples;
  }

 private:
  std::string_view mode_;
  std::string_view padding_;
  bool align_corners_;
};

void grid_sample_types(Inference& node) {
  require_type(node, 1, Types::kFloat);
}

void grid_sample_shapes(Inference& node) {
  require_least_rank(node, 0, 3);
  require_rank(node, 1, node.rank(0));
  const Shape& x = node.shape(0);
  const Shape& grid = node.shape(1);
  unify(grid.back(), node.rank(0) - 2, "the coordinates of a point and the spatial axes");
  const Dim batch = unify(x[0], grid[0], "the batch sizes of the image and the grid");
  node.set_shape(0, joined({batch, x[1]}, std::span(grid).subspan(1, grid.size() - 2)));
}

void grid_sample(const Call& call) {
  const GridSampler sampler(call.attributes());
  const std::span<const int64_t> sizes = spatial(call.input(0));
  const int64_t rank = std::ssize(sizes);
  const AroundAxis from(call.input(0).dims(), 1);
  const AroundAxis to(call.output().dims(), 1);
  const std::vector<double> x = widen<double>(call.input(0));
  const std::vector<double> grid = widen<double>(call.input(1));

  std::vector<double> y(call.output().size());
  for (int64_t point = 0; point < to.outer * to.inner; ++point) {
    allow_interruption();
    Samples samples{{0, 1}};
    for (int64_t axis = 0; axis < rank; ++axis) {
      // A point lists the innermost axis first.
      const double coordinate = grid[point * rank + rank - 1 - axis];
      samples = combine(samples, sampler.along(coordinate, sizes[axis]), sizes[axis]);
    }
    const int64_t image = point / to.inner;
    for (int64_t channel = 0; channel < to.size; ++channel) {
      y[to.offset(image, channel, point % to.inner)] =
          weighted_sum(samples, x.data() + from.offset(image, channel, 0));
    }
  }
  store_rounded(std::move(y), call.output());
}

void affine_grid_shapes(Inference& node) {
  const std::optional<Shape> image = elements_or_unknown(node, 1);
  if (!image) {
    return;
  }
  const int64_t rank = std::ssize(*image) - 2;
  require(rank == 2 || rank == 3, "the size has {} values, but must have 4 or 5", image->size());
  for (const Dim& size : *image) {
    require_size(size, "a size of the image");
  }
  require_shape(node, 0, {image->front(), rank, rank + 1}, "theta");
  Shape shape = joined({image->front()}, spatial(*image));
  shape.emplace_back(rank);
  node.set_shape(0, std::move(shape));
}

void affine_grid(const Call& call) {
  const bool align_corners = call.attributes().flag("align_corners");
  const auto coordinate_of = [&](int64_t index, int64_t size) {
    return align_corners ? 2.0 * index / std::max<int64_t>(size - 1, 1) - 1
                         : (2.0 * index + 1) / size - 1;
  };
  const Ints& dims = call.output().dims();
  const int64_t rank = dims.back();
  const std::vector<double> theta = widen<double>(call.input(0));
  std::vector<double> grid;
  for_each_index(dims, [&](const Ints& index) {
    const double* row = &theta[(index.front() * rank + index.back()) * (rank + 1)];
    double sum = row[rank];
    for (int64_t column = 0; column < rank; ++column) {
      sum += row[column] * coordinate_of(index[rank - column], dims[rank - column]);
    }
    grid.push_back(sum);
  });
  narrow(grid, call.output());
}

enum DeformInput : size_t { kFilters = 1, kOffsets, kFilterBias, kModulation };

void deform_conv_shapes(Inference& node) {
  const Shape shape = convolution_shape(node, kFilters).value();
  const int64_t groups = positive_attribute(node.attributes(), "offset_group");
  divide_evenly(node.shape(0)[1], groups, "the input channels");
  const Dim points = product(spatial(node.shape(kFilters))) * groups;
  require_shape(node, kOffsets, joined({shape[0], points * (node.rank(0) - 2)}, spatial(shape)),
                "the tensor of offsets");
  require_shape(node, kFilterBias, {shape[1]}, "the bias");
  require_shape(node, kModulation, joined({shape[0], points}, spatial(shape)), "the mask");
  node.set_shape(0, shape);
}

/// What a tap covers at a position once it has moved. Its offsets lie `stride` apart.
Samples displaced_tap(const Window& window, const Ints& position, const Ints& tap,
                      const double* offsets, int64_t stride) {
  Samples samples{{0, 1}};
  for (size_t i = 0; i < window.axes.size(); ++i) {
    const WindowAxis& axis = window.axes[i];
    const int64_t pixel =
        position[i] * axis.stride + tap[i] * axis.dilation - axis.pad_begin.value();
    Samples along = Filter{}.around(pixel + offsets[i * stride]);
    drop_outside(along, axis.pixels.value());
    samples = combine(samples, along, axis.pixels.value());
  }
  return samples;
}

void deform_conv(const Call& call) {
  const std::span<const int64_t> taps = spatial(call.input(kFilters));
  const Window window =
      Window::over(to_shape(spatial(call.input(0))), to_shape(taps), call.attributes());
  const AroundAxis from(call.input(0).dims(), 1);
  const AroundAxis to(call.output().dims(), 1);
  const int64_t rank = std::ssize(taps);
  const int64_t tap_count = element_count(taps);
  const int64_t offset_groups = call.attributes().integer("offset_group");
  const int64_t filters_per_group = to.size / call.attributes().integer("group");
  const int64_t filter_size = call.input(kFilters).size() / to.size;

  const std::vector<double> x = widen<double>(call.input(0));
  const std::vector<double> filters = widen<double>(call.input(kFilters));
  const std::vector<double> offsets = widen<double>(call.input(kOffsets));
  const std::vector<double> bias = widen_or(call, kFilterBias, to.size);
  const std::vector<double> mask = widen_or(call, kModulation, std::ssize(offsets) / rank, 1);

  // What the window sees at one position, by channel and tap.
  std::vector<double> patch(from.size * tap_count);
  const auto gather_patch = [&](int64_t image, const Ints& position, int64_t place) {
    const int64_t channels = from.size / offset_groups;
    for (int64_t group = 0; group < offset_groups; ++group) {
      int64_t tap = 0;
      for_each_index(taps, [&](const Ints& index) {
        allow_interruption();
        const int64_t point = (image * offset_groups + group) * tap_count + tap;
        const Samples samples = displaced_tap(window, position, index,
                                              &offsets[point * rank * to.inner + place], to.inner);
        for (int64_t channel = group * channels; channel < (group + 1) * channels; ++channel) {
          patch[channel * tap_count + tap] =
              mask[point * to.inner + place] *
              weighted_sum(samples, x.data() + from.offset(image, channel, 0));
        }
        ++tap;
      });
    }
  };

  std::vector<double> y(call.output().size());
  for (int64_t image = 0; image < to.outer; ++image) {
    int64_t place = 0;
    for_each_index(spatial(call.output()), [&](const Ints& position) {
      gather_patch(image, position, place);
      for (int64_t filter = 0; filter < to.size; ++filter) {
        const double* weights = filters.data() + filter * filter_size;
        const double* seen = patch.data() + filter / filters_per_group * filter_size;
        y[to.offset(image, filter, place)] =
            std::inner_product(weights, weights + filter_size, seen, bias[filter]);
      }
      ++place;
    });
  }
  narrow(y, call.output());
}

}  // namespace

void add_sampling_operators(OperatorSet& operators) {
  operators.add({
      .name = "GridSample",
      .inputs = {2},
      .attributes = {{"mode", "linear", {"linear", "nearest", "cubic"}},
                     {"padding_mode", "zeros", {"zeros", "border", "reflection"}},
                     {"align_corners", 0}},
      .types = grid_sample_types,
      .shapes = grid_sample_shapes,
      .kernel = grid_sample,
  });
  operators.add({
      .name = "AffineGrid",
      .inputs = {2},
      .attributes = {{"align_corners", 0}},
      .shape_operands = {1},
      .traits = kAnyRank,
      .types = data_and_indices(Types::kFloat),
      .shapes = affine_grid_shapes,
      .kernel = affine_grid,
  });
  operators.add({
      .name = "DeformConv",
      .inputs = {3, 5},
      .attributes = window_attributes(
          {optional_attribute<Ints>("kernel_shape"), {"group", 1}, {"offset_group", 1}}),
      .traits = kComputeBound,
      .types = same_types(Types::kFloat),
      .shapes = deform_conv_shapes,
      .kernel = deform_conv,
  });
}

}  // namespace tenon
