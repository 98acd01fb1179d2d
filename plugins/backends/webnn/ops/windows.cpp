// Convolutions, pools and Resize. WebNN's have two spatial axes, so a line becomes an image of one
// row. Their padding is always explicit.
#include <algorithm>
#include <cmath>

#include "tenon/plugin/window.hpp"
#include "webnn/translation.hpp"

namespace tenon::delegate {
namespace {

Ints image_shape(Ints shape) {
  require(shape.size() == 3 || shape.size() == 4, "WebNN has at most two spatial axes");
  if (shape.size() == 3) {
    shape.insert(shape.begin() + 2, 1);
  }
  return shape;
}

Operand as_image(const Site& site, size_t input) {
  return site.sketch.reshape(site.input(input), image_shape(site.shape(input)));
}

void set_from_image(const Site& site, std::string_view op, Operands operands, Options options) {
  const DType dtype = operands[0].dtype;
  const Operand image = site.sketch.call(op, std::move(operands), dtype,
                                         image_shape(site.result_shape()), std::move(options));
  site.set(site.sketch.reshape(image, site.result_shape()));
}

/// One value for the rows and one for the columns.
Ints for_both_axes(std::span<const int64_t> given, int64_t otherwise) {
  Ints values(2, otherwise);
  std::copy_backward(given.begin(), given.end(), values.end());
  return values;
}

int64_t window_extent(const Options& window, size_t axis) {
  return (window.window_dimensions[axis] - 1) * window.dilations[axis] + 1;
}

/// The pixels from the first tap at the first position to the last tap at the last.
int64_t window_reach(const Options& window, size_t axis, int64_t positions) {
  return (positions - 1) * window.strides[axis] + window_extent(window, axis);
}

Options window_options(const Site& site, std::span<const int64_t> taps) {
  Options window{.output_padding = for_both_axes(site.node.integers("output_padding"), 0)};
  for (const plugin::WindowAxis& axis :
       plugin::window_of(site.node, taps, 2, site.shape(0), site.result_shape())) {
    window.window_dimensions.push_back(axis.taps);
    window.strides.push_back(axis.stride);
    window.dilations.push_back(axis.dilation);
    window.beginning_padding.push_back(axis.pad_begin);
    window.ending_padding.push_back(axis.pad_end);
  }
  return window;
}

void convolution(const Site& site, std::string_view op) {
  Operands operands{as_image(site, 0), as_image(site, 1)};
  if (site.has(2)) {
    operands.push_back(site.input(2));
  }
  const Ints& input = operands[0].shape;
  const Ints output = image_shape(site.result_shape());
  const Ints filter = site.shape(1);
  const bool transposed = op == "convTranspose2d";
  Options window = window_options(site, std::span(filter).subspan(2));
  window.groups = site.node.integer("group");
  for (size_t axis = 0; axis < 2 && transposed; ++axis) {
    require(site.node.integers("output_shape").empty() &&
                window.output_padding[axis] < window.strides[axis],
            "WebNN's convTranspose2d adds less than a stride to its output");
    const int64_t covered = window_reach(window, axis, input[2 + axis]) -
                            window.beginning_padding[axis] - window.ending_padding[axis];
    window.output_padding[axis] = output[2 + axis] - covered;
  }
  set_from_image(site, op, std::move(operands), std::move(window));
}

/// Makes the window's padding a part of the image, so that an average counts it.
Operand with_zeros_around(Sketch& sketch, const Operand& image, Options& window) {
  Options zeros{.beginning_padding = {0, 0}, .ending_padding = {0, 0}, .mode = "constant"};
  Ints shape = image.shape;
  for (size_t axis = 0; axis < 2; ++axis) {
    zeros.beginning_padding.push_back(std::exchange(window.beginning_padding[axis], 0));
    zeros.ending_padding.push_back(std::exchange(window.ending_padding[axis], 0));
    shape[2 + axis] += zeros.beginning_padding.back() + zeros.ending_padding.back();
  }
  return sketch.call("pad", {image}, image.dtype, std::move(shape), std::move(zeros));
}

/// A dilated window may step over a small image. Its average is then 0, where WebNN's is 0 / 0.
Operand with_zeros_for_misses(Sketch& sketch, Operand averages, const Ints& image,
                              const Options& window) {
  for (size_t axis = 0; axis < 2; ++axis) {
    if (window.dilations[axis] == 1 || window.beginning_padding[axis] == 0) {
      continue;
    }
    const int64_t positions = averages.shape[2 + axis];
    const plugin::WindowAxis along{.input = image[2 + axis],
                                   .taps = window.window_dimensions[axis],
                                   .stride = window.strides[axis],
                                   .dilation = window.dilations[axis],
                                   .pad_begin = window.beginning_padding[axis]};
    std::vector<bool> misses(positions);
    for (int64_t position = 0; position < positions; ++position) {
      misses[position] = along.first_tap(position) >= along.end_tap(position);
    }
    if (sketch.is_rehearsal() || std::ranges::count(misses, true) > 0) {
      const Operand is_miss = sketch.generate(DType::kUint8, with_size({1, 1}, axis, positions),
                                              [&](int64_t position) { return misses[position]; });
      averages = sketch.map("where", {is_miss, sketch.filled(averages.dtype, {}, 0), averages});
    }
  }
  return averages;
}

void pool(const Site& site, std::string_view op) {
  require(site.node.output_count() == 1, "WebNN's maxPool2d gives no indices");
  require(!site.node.has("p") || site.node.integer("p") == 2, "WebNN has only l2Pool2d");
  Operand image = as_image(site, 0);
  const Ints output = image_shape(site.result_shape());
  Options window = window_options(site, site.node.integers("kernel_shape"));
  if (site.node.has("count_include_pad") && site.flag("count_include_pad")) {
    image = with_zeros_around(site.sketch, image, window);
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    int64_t& ending = window.ending_padding[axis];
    require(site.node.text("auto_pad") != "NOTSET" ||
                std::max(window.beginning_padding[axis], ending) < window_extent(window, axis),
            "a window lies wholly in the padding");
    // With ceil_mode, what the last window overhangs is padding too.
    ending = std::max<int64_t>(window_reach(window, axis, output[2 + axis]) -
                                   image.shape[2 + axis] - window.beginning_padding[axis],
                               0);
  }
  Operand pooled = site.sketch.call(op, {image}, image.dtype, output, window);
  if (op == "averagePool2d") {
    pooled = with_zeros_for_misses(site.sketch, pooled, image.shape, window);
  }
  site.set(site.sketch.reshape(pooled, site.result_shape()));
}

/// WebNN samples at the centres of pixels, at the ratio of the two sizes.
void resize(const Site& site, std::string_view op) {
  const plugin::Node node = site.node;
  require(node.input(0).rank() == 4 && node.output().dim(0) == node.input(0).dim(0) &&
              node.output().dim(1) == node.input(0).dim(1),
          "WebNN's resample2d changes the height and width of an image");
  require(site.knows(2), "the scales are not constant");
  const std::vector<double> scales = site.reals(2);
  require(std::all_of(scales.begin(), scales.end(), [](double s) { return s == std::floor(s); }) &&
              node.text("keep_aspect_ratio_policy") == "stretch",
          "a scale may not be the ratio of the sizes");

  const std::string_view mode = node.text("mode");
  const std::string_view origin = node.text("coordinate_transformation_mode");
  const std::string_view rounding = node.text("nearest_mode");
  const bool repeats = !scales.empty() && origin == "asymmetric" && rounding == "floor";
  const bool is_centred = origin == "half_pixel" || origin == "half_pixel_symmetric";
  const bool fits = mode == "nearest" ? repeats || (is_centred && rounding == "round_prefer_floor")
                                      : mode == "linear" && is_centred;
  require(fits && !site.flag("antialias"), "WebNN's resample2d samples in another way");
  site.call(op, {site.input(0)},
            {.axes = {2, 3}, .mode = mode == "linear" ? "linear" : "nearest-neighbor"});
}

}  // namespace

void add_window_rules(Rules& rules) {
  rules.insert({
      {"AveragePool", {pool, "averagePool2d"}},
      {"Conv", {convolution, "conv2d"}},
      {"ConvTranspose", {convolution, "convTranspose2d"}},
      {"LpPool", {pool, "l2Pool2d"}},
      {"MaxPool", {pool, "maxPool2d"}},
      {"Resize", {resize, "resample2d"}},
  });
}

}  // namespace tenon::delegate
