// Resize, one axis at a time. Positions are worked out in float32, the type of the scales.
#include <algorithm>
#include <cmath>

#include "gpu/resample.hpp"

namespace tenon::gpu {
namespace {

struct Stretch {
  int axis = 0;
  float from = 0;
  float to = 0;
  float scale = 1;
  /// `to`, before it was rounded.
  float exact_to = 0;
  /// The last index of the source, which a float may round up.
  double last = 0;
};

float source_position(std::string_view mode, const Stretch& stretch, float index) {
  if (mode == "asymmetric") {
    return index / stretch.scale;
  }
  if (stretch.to == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) {
    return 0;
  }
  if (mode == "align_corners") {
    return index * (stretch.from - 1) / (stretch.exact_to - 1);
  }
  float centre = (index + 0.5F) / stretch.scale;
  if (mode == "half_pixel_symmetric") {
    centre += stretch.from * (1 - stretch.to / stretch.exact_to) / 2;
  }
  return mode == "tf_half_pixel_for_nn" ? centre : centre - 0.5F;
}

double nearest_to(double position, std::string_view rule) {
  const double offset = rule == "round_prefer_floor" ? -0.5 : rule == "round_prefer_ceil" ? 0.5 : 0;
  const bool up = rule == "ceil" || rule == "round_prefer_floor";
  return up ? std::ceil(position + offset) : std::floor(position + offset);
}

double cubic_filter(double distance, double a) {
  const double square = distance * distance;
  return distance <= 1 ? (a + 2) * square * distance - (a + 3) * square + 1
                       : a * (distance - 1) * (distance - 2) * (distance - 2);
}

/// How much antialiasing widens the filter.
double filter_width(Node node, const Stretch& stretch) {
  return node.integer("antialias") != 0 ? std::max(1.0 / stretch.scale, 1.0) : 1;
}

double filter_radius(Node node, const Stretch& stretch) {
  return filter_width(node, stretch) * (node.text("mode") == "cubic" ? 2 : 1);
}

/// Both ends of the filter count, and rounding may let in one more.
double most_taps(Node node, const Stretch& stretch) {
  return node.text("mode") == "nearest" ? 1 : std::floor(2 * filter_radius(node, stretch)) + 2;
}

std::vector<SourceTap> taps_around(Node node, const Stretch& stretch, double position) {
  const auto inside = [&](double index) {
    return static_cast<int64_t>(std::clamp<double>(index, 0, stretch.last));
  };
  if (node.text("mode") == "nearest") {
    return {{inside(nearest_to(position, node.text("nearest_mode")))}};
  }
  const bool is_cubic = node.text("mode") == "cubic";
  const double width = filter_width(node, stretch);
  const double radius = filter_radius(node, stretch);
  const bool excludes_outside = node.integer("exclude_outside") != 0;
  std::vector<SourceTap> taps;
  double total = 0;
  for (auto index = static_cast<int64_t>(std::ceil(position - radius));
       static_cast<double>(index) <= position + radius; ++index) {
    const double distance = std::abs(static_cast<double>(index) - position) / width;
    const double weight =
        is_cubic ? cubic_filter(distance, node.real("cubic_coeff_a")) : 1 - distance;
    if (weight != 0 && (!excludes_outside || inside(index) == index)) {
      taps.push_back({inside(index), static_cast<float>(weight)});
      total += weight;
    }
  }
  for (SourceTap& tap : taps) {
    tap.weight = static_cast<float>(tap.weight / total);
  }
  return taps;
}

/// The axes that change, those that shrink first.
std::vector<Stretch> stretches_of(const Binder& binder, Node node) {
  const Dims from = binder.dims(node.input(0));
  const Dims to = binder.dims(node.output());
  const auto rank = static_cast<int>(from.size());
  const std::span<const int64_t> listed = node.integers("axes");
  const Dims axes = listed.empty() ? plain_order(rank) : Dims(listed.begin(), listed.end());
  std::vector<float> scales;
  if (node.input(2) && binder.elements(node.input(2)).size() > 0) {
    const auto given = binder.elements(node.input(2)).elements<const float>();
    scales.assign(given.begin(), given.end());
  } else if (const auto policy = node.text("keep_aspect_ratio_policy"); policy != "stretch") {
    const Dims bounds = binder.integers(node.input(3));
    for (size_t index = 0; index < axes.size(); ++index) {
      scales.push_back(static_cast<float>(bounds[index]) / from[axis_index(axes[index], rank)]);
    }
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    const float common = policy == "not_larger" ? *least : *most;
    scales.assign(axes.size(), common);
  }

  std::vector<Stretch> stretches;
  for (size_t index = 0; index < axes.size(); ++index) {
    const int axis = axis_index(axes[index], rank);
    Stretch stretch{axis, static_cast<float>(from[axis]), static_cast<float>(to[axis])};
    stretch.last = static_cast<double>(from[axis] - 1);
    stretch.scale = scales.empty() ? stretch.to / stretch.from : scales[index];
    stretch.exact_to = scales.empty() ? stretch.to : stretch.scale * stretch.from;
    if (from[axis] != to[axis] || stretch.scale != 1) {
      stretches.insert(to[axis] < from[axis] ? stretches.begin() : stretches.end(), stretch);
    }
  }
  return stretches;
}

Refusal claim_resize(Node node) {
  if (node.text("coordinate_transformation_mode") == "tf_crop_and_resize") {
    return "no kernel that crops";
  }
  return node.text("mode") == "nearest" ? claim_any_type(node) : claim_floats(node);
}

Lowering compile_resize(Compiler& compiler, Node node) {
  const Resampler resampler(compiler, node.input(0), node.text("mode") != "nearest");
  return [node, resampler](Binder& binder) {
    const std::string_view mode = node.text("coordinate_transformation_mode");
    const Dims dims = binder.dims(node.output());
    Tensor x = binder.input(node.input(0));
    binder.require_fits(x.dtype, dims);
    for (const Stretch& stretch : stretches_of(binder, node)) {
      const auto taps_of = [&](int64_t index) {
        const float position = source_position(mode, stretch, static_cast<float>(index));
        return taps_around(node, stretch, position);
      };
      x = resampler.along(binder, x, stretch.axis,
                          {dims[stretch.axis], most_taps(node, stretch), taps_of});
    }
    binder.alias(node.output(), x);
  };
}

const Family kResize{{"Resize", claim_resize, compile_resize}};

}  // namespace
}  // namespace tenon::gpu
