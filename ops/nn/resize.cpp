// Resize, one axis at a time.
//
// Sizes and coordinates are worked out in float32, the type of the scales. In double, 10 * 0.7F is
// just below 7, where the exporter meant 7.
#include <algorithm>
#include <cmath>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/interpolation.hpp"
#include "ops/nn/operators.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

enum ResizeInput : size_t { kRoi = 1, kScales, kSizes };

Ints resized_axes(const Attributes& attributes, int64_t rank) {
  return axes_or_all(attributes.integers("axes"), rank);
}

bool keeps_aspect_ratio(const Attributes& attributes) {
  return attributes.text("keep_aspect_ratio_policy") != "stretch";
}

bool crops(const Attributes& attributes) {
  return attributes.text("coordinate_transformation_mode") == "tf_crop_and_resize";
}

/// The one scale that makes the axes fit within, or cover, the sizes.
float common_scale(const Attributes& attributes, const Ints& dims, const Ints& axes,
                   const Ints& sizes) {
  const bool within = attributes.text("keep_aspect_ratio_policy") == "not_larger";
  std::optional<float> common;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (dims[axes[i]] > 0) {
      const float scale = static_cast<float>(sizes[i]) / dims[axes[i]];
      common = !common || (scale < *common) == within ? scale : *common;
    }
  }
  return common.value_or(1);
}

int64_t whole_size(float size) {
  require(size >= 0 && size < 0x1p62F, "the output would have size {}", size);
  return static_cast<int64_t>(size);
}

Dim scaled_size(const Dim& size, float scale) {
  require(scale > 0, "a scale is {}, but must be positive", scale);
  // A scale with few binary places multiplies exactly, so the size can stay symbolic.
  for (int64_t denominator = 1; denominator <= 16; denominator *= 2) {
    const float numerator = scale * denominator;
    if (numerator == std::floor(numerator)) {
      return floor_div(size * whole_size(numerator), denominator);
    }
  }
  return size.is_constant() ? whole_size(scale * size.value()) : Dim::unknown();
}

/// Exporters pass an empty tensor for an input that they mean to leave out.
bool may_be_given(const Inference& node, size_t input) {
  return node.has_input(input) && (!node.has_shape(input) || product(node.shape(input)) != 0);
}

/// The new sizes of the axes. Empty while they are not known.
std::optional<Shape> sizes_from_scales(const Inference& node, const Ints& axes) {
  require_shape(node, kScales, {std::ssize(axes)}, "the list of scales");
  const std::optional<Tensor> scales = node.constant(kScales);
  if (!scales) {
    return std::nullopt;
  }
  Shape sizes;
  for (size_t i = 0; i < axes.size(); ++i) {
    sizes.push_back(scaled_size(node.shape(0)[axes[i]], scales->elements<float>()[i]));
  }
  return sizes;
}

std::optional<Shape> sizes_from_sizes(const Inference& node, const Ints& axes) {
  require_shape(node, kSizes, {std::ssize(axes)}, "the list of sizes");
  std::optional<Shape> sizes = node.elements(kSizes);
  if (!sizes) {
    return std::nullopt;
  }
  for (const Dim& size : *sizes) {
    require_size(size, "a size");
  }
  if (!keeps_aspect_ratio(node.attributes())) {
    return sizes;
  }
  const std::optional<Ints> bounds = to_integers(*sizes);
  const std::optional<Ints> dims = to_integers(node.shape(0));
  if (!bounds || !dims) {
    return std::nullopt;
  }
  const float scale = common_scale(node.attributes(), *dims, axes, *bounds);
  for (size_t i = 0; i < axes.size(); ++i) {
    (*sizes)[i] = whole_size(std::round(scale * (*dims)[axes[i]]));
  }
  return sizes;
}

void resize_types(Inference& node) {
  require_type(node, 0,
               node.attributes().text("mode") == "nearest" ? Types::kAny : Types::kNumeric);
  require_type(node, kRoi, Types::kFloat);
  require_type(node, kScales, DType::kFloat32);
  require_type(node, kSizes, Types::kIndex);
}

void resize_shapes(Inference& node) {
  if (!node.has_shape(0)) {
    return;
  }
  const Ints axes = resized_axes(node.attributes(), node.rank(0));
  if (crops(node.attributes())) {
    require(node.has_input(kRoi), "tf_crop_and_resize needs the input 'roi'");
    require_shape(node, kRoi, {2 * std::ssize(axes)}, "the region");
  }
  const bool by_scales = may_be_given(node, kScales);
  const bool by_sizes = may_be_given(node, kSizes);
  std::optional<Shape> sizes;
  if (by_scales != by_sizes) {
    sizes = by_scales ? sizes_from_scales(node, axes) : sizes_from_sizes(node, axes);
  } else {
    require(by_scales && !(node.constant(kScales) && node.constant(kSizes)),
            "exactly one of the inputs 'scales' and 'sizes' must be given");
  }

  Shape shape = node.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = shape[axes[i]];
    const Dim resized = sizes ? (*sizes)[i] : Dim::unknown();
    require(size != 0 || !differ(resized, 0), "axis {} is empty, so it cannot be enlarged",
            axes[i]);
    size = resized;
  }
  node.set_shape(0, std::move(shape));
}

struct ResizedAxis {
  /// Where an index of the output lies in the input.
  float source_of(int64_t index, std::string_view mode) const {
    const auto x = static_cast<float>(index);
    const auto last = static_cast<float>(from - 1);
    if (mode == "asymmetric") {
      return x / scale;
    }
    if (mode == "align_corners") {
      return to > 1 ? x * last / (length - 1) : 0;
    }
    if (mode == "tf_crop_and_resize") {
      return to > 1 ? roi_start * last + x * (roi_end - roi_start) * last / (length - 1)
                    : (roi_start + roi_end) / 2 * last;
    }
    if (mode == "tf_half_pixel_for_nn") {
      return (x + 0.5F) / scale;
    }
    if (mode == "pytorch_half_pixel" && to == 1) {
      return 0;
    }
    const float shift = mode == "half_pixel_symmetric" ? from * (1 - to / length) / 2 : 0;
    return shift + (x + 0.5F) / scale - 0.5F;
  }

  int64_t axis;
  int64_t from;
  int64_t to;
  float scale;
  /// `to`, before it was made a whole number.
  float length;
  float roi_start = 0;
  float roi_end = 1;
};

/// The axes along which anything changes.
std::vector<ResizedAxis> changed_axes(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Ints& dims = call.input(0).dims();
  const Ints axes = resized_axes(attributes, std::ssize(dims));
  std::vector<double> scales = widen_or(call, kScales, 0);
  if (scales.empty() && keeps_aspect_ratio(attributes)) {
    scales.assign(axes.size(), common_scale(attributes, dims, axes, call.input(kSizes).integers()));
  }
  const std::vector<double> roi = widen_or(call, kRoi, 0);

  std::vector<ResizedAxis> changed;
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis axis{axes[i], dims[axes[i]], call.output().dim(axes[i])};
    axis.scale = scales.empty() ? static_cast<float>(axis.to) / axis.from : scales[i];
    axis.length = scales.empty() ? axis.to : axis.scale * axis.from;
    if (crops(attributes)) {
      axis.roi_start = roi[i];
      axis.roi_end = roi[axes.size() + i];
    }
    if (axis.from != axis.to || axis.scale != 1 || axis.roi_start != 0 || axis.roi_end != 1) {
      changed.push_back(axis);
    }
  }
  // Shrinking first keeps every intermediate result within the larger of the input and the output.
  std::stable_partition(changed.begin(), changed.end(),
                        [](const ResizedAxis& axis) { return axis.to < axis.from; });
  return changed;
}

int64_t nearest_index(float position, std::string_view rounding) {
  if (rounding == "floor") {
    return static_cast<int64_t>(std::floor(position));
  }
  if (rounding == "ceil") {
    return static_cast<int64_t>(std::ceil(position));
  }
  const bool prefers_floor = rounding == "round_prefer_floor";
  return static_cast<int64_t>(prefers_floor ? std::ceil(position - 0.5)
                                            : std::floor(position + 0.5));
}

/// What an index of the output is made of. Nothing, where it takes the extrapolation value.
Samples resize_samples(const Attributes& attributes, const ResizedAxis& axis, int64_t index) {
  const float position = axis.source_of(index, attributes.text("coordinate_transformation_mode"));
  if (crops(attributes) && !(position >= 0 && position <= axis.from - 1)) {
    return {};
  }
  const std::string& mode = attributes.text("mode");
  Samples samples;
  if (mode == "nearest") {
    samples = {{nearest_index(position, attributes.text("nearest_mode")), 1}};
  } else {
    const Filter filter{mode == "cubic" ? Filter::Curve::kCubic : Filter::Curve::kLinear,
                        attributes.real("cubic_coeff_a"),
                        attributes.flag("antialias") ? std::max(1.0 / axis.scale, 1.0) : 1};
    samples = filter.around(position);
    if (attributes.flag("exclude_outside")) {
      drop_outside(samples, axis.from);
    }
  }
  clamp_inside(samples, axis.from);
  double total = 0;
  for (const Sample& sample : samples) {
    total += sample.weight;
  }
  for (Sample& sample : samples) {
    sample.weight /= total;
  }
  return samples;
}

/// `outside` is the extrapolation value, in the type of x. Interpolation needs that to be float64.
Tensor resize_along(const Attributes& attributes, const Tensor& x, const ResizedAxis& axis,
                    const Tensor& outside) {
  Ints dims = x.dims();
  dims[axis.axis] = axis.to;
  Tensor y(x.dtype(), dims);
  const AroundAxis from(x.dims(), axis.axis);
  const AroundAxis to(dims, axis.axis);
  for (int64_t index = 0; index < axis.to; ++index) {
    allow_interruption();
    const Samples samples = resize_samples(attributes, axis, index);
    const Region slab{y, {to.size * to.inner, 1}, index * to.inner};
    const Ints slab_dims{to.outer, to.inner};
    if (samples.empty()) {
      copy_region(slab_dims, {outside, {0, 0}}, slab);
    } else if (samples.size() == 1) {
      copy_region(slab_dims, {x, {from.size * to.inner, 1}, samples[0].index * to.inner}, slab);
    } else {
      const double* source = x.elements<double>().data();
      double* target = y.elements<double>().data();
      for (int64_t before = 0; before < to.outer; ++before) {
        for (int64_t after = 0; after < to.inner; ++after) {
          target[to.offset(before, index, after)] =
              weighted_sum(samples, source + from.offset(before, 0, after), to.inner);
        }
      }
    }
  }
  return y;
}

void resize(const Call& call) {
  const bool interpolates = call.attributes().text("mode") != "nearest";
  Tensor x = call.input(0);
  if (interpolates) {
    x = make_tensor(DType::kFloat64, x.dims(), widen<double>(x));
  }
  const Tensor outside(x.dtype(), {});
  store_rounded({call.attributes().real("extrapolation_value")}, outside);
  for (const ResizedAxis& axis : changed_axes(call)) {
    x = resize_along(call.attributes(), x, axis, outside);
  }
  if (interpolates) {
    store_rounded(widen<double>(x), call.output());
  } else {
    copy_elements(x, 0, call.output(), 0, call.output().size());
  }
}

}  // namespace

void add_resize_operator(OperatorSet& operators) {
  operators.add({
      .name = "Resize",
      .inputs = {1, 4},
      .attributes =
          {
              {"mode", "nearest", {"nearest", "linear", "cubic"}},
              {"coordinate_transformation_mode",
               "half_pixel",
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}},
              {"nearest_mode",
               "round_prefer_floor",
               {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
              {"keep_aspect_ratio_policy", "stretch", {"stretch", "not_larger", "not_smaller"}},
              {"antialias", 0},
              {"cubic_coeff_a", -0.75F},
              {"exclude_outside", 0},
              {"extrapolation_value", 0.0F},
              optional_attribute<Ints>("axes"),
          },
      .shape_operands = {kScales, kSizes},
      .traits = kAnyRank,
      .types = resize_types,
      .shapes = resize_shapes,
      .kernel = resize,
  });
}

}  // namespace tenon
