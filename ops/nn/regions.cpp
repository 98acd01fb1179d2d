// MaxRoiPool and RoiAlign, which pool over regions of an image.
#include <algorithm>
#include <cmath>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/interpolation.hpp"
#include "ops/nn/interval.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

/// The part of a region that one output pools, along one axis.
Interval bin_of(const Interval& region, int64_t bin, int64_t bins) {
  return {region.start + region.length() * bin / bins,
          region.start + region.length() * (bin + 1) / bins};
}

/// A coordinate of a region, in pixels.
double region_coordinate(double given, const Attributes& attributes) {
  // Bounds the work that a region can ask for; no feature map comes near it.
  constexpr double kLimit = 1 << 20;
  const float coordinate = given * attributes.real("spatial_scale");
  require(std::abs(coordinate) <= kLimit, "a region has the coordinate {}", coordinate);
  return coordinate;
}

int64_t image_of_region(double index, const Tensor& images) {
  require(index >= 0 && index < images.dim(0), "a region is in image {}, but the batch has {}",
          index, images.dim(0));
  return static_cast<int64_t>(index);
}

void max_roi_pool_shapes(Inference& node) {
  const Ints& bins = node.attributes().integers("pooled_shape");
  require(bins.size() == 2 && bins[0] > 0 && bins[1] > 0,
          "attribute 'pooled_shape' must be two positive sizes");
  const Dim count = shape_of_rank(node, 1, 2)[0];
  require_shape(node, 1, {count, 5}, "the list of regions");
  node.set_shape(0, {count, shape_of_rank(node, 0, 4)[1], bins[0], bins[1]});
}

void max_roi_pool(const Call& call) {
  const Tensor& images = call.input(0);
  const Tensor& output = call.output();
  const AroundAxis planes(images.dims(), 1);
  const std::vector<double> x = widen<double>(images);
  const std::vector<double> regions = widen<double>(call.input(1));

  std::vector<double> y;
  for_each_index(output.dims(), [&](const Ints& index) {
    allow_interruption();
    // The image, then x and y of the first pixel, then those of the last.
    const double* region = &regions[5 * index[0]];
    const auto pixels_along = [&](int64_t axis, double first, double last) {
      const double start = std::round(region_coordinate(first, call.attributes()));
      const double end = std::max(std::round(region_coordinate(last, call.attributes())), start);
      const Interval bin = bin_of({start, end + 1}, index[axis], output.dim(axis));
      const double size = images.dim(axis);
      return std::pair<int64_t, int64_t>(std::clamp(std::floor(bin.start), 0.0, size),
                                         std::clamp(std::ceil(bin.end), 0.0, size));
    };
    const auto [top, bottom] = pixels_along(2, region[2], region[4]);
    const auto [left, right] = pixels_along(3, region[1], region[3]);
    const int64_t plane = planes.offset(image_of_region(region[0], images), index[1], 0);
    double best = top < bottom && left < right ? -HUGE_VAL : 0;
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t column = left; column < right; ++column) {
        best = std::max(best, x[plane + row * images.dim(3) + column]);
      }
    }
    y.push_back(best);
  });
  narrow(y, output);
}

void roi_align_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  require_same_type(node, {0, 1});
  require_type(node, 2, Types::kIndex);
}

void roi_align_shapes(Inference& node) {
  constexpr int64_t kMostSamples = 1024;
  const Attributes& attributes = node.attributes();
  const int64_t ratio = attributes.integer("sampling_ratio");
  require(ratio <= kMostSamples, "attribute 'sampling_ratio' is {}, but must be at most {}", ratio,
          kMostSamples);
  const Dim count = shape_of_rank(node, 1, 2)[0];
  require_shape(node, 1, {count, 4}, "the list of regions");
  require_shape(node, 2, {count}, "the list of batch indices");
  node.set_shape(
      0, {count, shape_of_rank(node, 0, 4)[1], positive_attribute(attributes, "output_height"),
          positive_attribute(attributes, "output_width")});
}

/// Evenly spaced points in a bin along one axis, and the samples of those that lie on the image.
struct BinPoints {
  int64_t count;
  Samples samples;
  /// Whether some sample has no weight, because a point lies on a pixel or off the image.
  bool has_zero_weight;
};

BinPoints points_in_bin(const Attributes& attributes, Interval region, int64_t bin, int64_t bins,
                        int64_t size) {
  region = {region_coordinate(region.start, attributes), region_coordinate(region.end, attributes)};
  if (attributes.text("coordinate_transformation_mode") == "half_pixel") {
    region = {region.start - 0.5, region.end - 0.5};
  } else {
    region.end = std::max(region.end, region.start + 1);
  }
  const Interval span = bin_of(region, bin, bins);
  const int64_t ratio = attributes.integer("sampling_ratio");
  const auto adaptive = static_cast<int64_t>(std::ceil(static_cast<float>(region.length()) / bins));
  BinPoints points{ratio > 0 ? ratio : std::max<int64_t>(adaptive, 0)};
  for (int64_t i = 0; i < points.count; ++i) {
    const double position = span.start + span.length() * (i + 0.5) / points.count;
    if (size > 0 && position >= -1 && position <= size) {
      Samples near = Filter{}.around(std::clamp(position, 0.0, size - 1.0));
      // Just short of the last pixel, rounding gives the one past it a tiny weight.
      drop_outside(near, size);
      points.samples.insert(points.samples.end(), near.begin(), near.end());
    }
  }
  points.has_zero_weight = points.count == 0 || std::ssize(points.samples) < 2 * points.count;
  return points;
}

/// The specification's "max" mode compares the weighted corners, not the interpolated points.
double largest_term(const Samples& samples, const double* plane, double least) {
  for (const Sample& sample : samples) {
    least = std::max(least, sample.weight * plane[sample.index]);
  }
  return least;
}

void roi_align(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Tensor& images = call.input(0);
  const Tensor& output = call.output();
  const bool average = attributes.text("mode") == "avg";
  const AroundAxis from(images.dims(), 1);
  const AroundAxis to(output.dims(), 1);
  const std::vector<double> x = widen<double>(images);
  const std::vector<double> regions = widen<double>(call.input(1));
  const Ints image_indices = call.input(2).integers();

  std::vector<double> y(output.size());
  for_each_index(Ints{to.outer, output.dim(2), output.dim(3)}, [&](const Ints& index) {
    const double* region = &regions[4 * index[0]];
    const int64_t image = image_of_region(image_indices[index[0]], images);
    const BinPoints rows =
        points_in_bin(attributes, {region[1], region[3]}, index[1], output.dim(2), images.dim(2));
    const BinPoints columns =
        points_in_bin(attributes, {region[0], region[2]}, index[2], output.dim(3), images.dim(3));
    const Samples samples = combine(rows.samples, columns.samples, images.dim(3));
    const double count = std::max<int64_t>(rows.count * columns.count, 1);
    const double least = rows.has_zero_weight || columns.has_zero_weight ? 0 : -HUGE_VAL;
    for (int64_t channel = 0; channel < to.size; ++channel) {
      allow_interruption();
      const double* plane = x.data() + from.offset(image, channel, 0);
      y[to.offset(index[0], channel, index[1] * output.dim(3) + index[2])] =
          average ? weighted_sum(samples, plane) / count : largest_term(samples, plane, least);
    }
  });
  narrow(y, output);
}

}  // namespace

void add_region_operators(OperatorSet& operators) {
  operators.add({
      .name = "MaxRoiPool",
      .inputs = {2},
      .attributes = {required_attribute<Ints>("pooled_shape"), {"spatial_scale", 1.0F}},
      .traits = kAnyRank,
      .types = same_types(Types::kFloat),
      .shapes = max_roi_pool_shapes,
      .kernel = max_roi_pool,
  });
  operators.add({
      .name = "RoiAlign",
      .inputs = {3},
      .attributes =
          {
              {"coordinate_transformation_mode", "half_pixel", {"half_pixel", "output_half_pixel"}},
              {"mode", "avg", {"avg", "max"}},
              {"output_height", 1},
              {"output_width", 1},
              {"sampling_ratio", 0},
              {"spatial_scale", 1.0F},
          },
      .traits = kAnyRank,
      .types = roi_align_types,
      .shapes = roi_align_shapes,
      .kernel = roi_align,
  });
}

}  // namespace tenon
