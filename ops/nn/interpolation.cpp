#include "ops/nn/interpolation.hpp"

#include <algorithm>
#include <cmath>

namespace tenon {
namespace {

/// Keys's cubic convolution kernel, for a distance of up to 2.
double cubic_weight(double distance, double slope) {
  if (distance <= 1) {
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  }
  return (((distance - 5) * distance + 8) * distance - 4) * slope;
}

}  // namespace

Samples Filter::around(double position) const {
  // Outside every tensor, and still exact as an index.
  constexpr double kFar = 0x1p52;
  Samples samples;
  if (std::isnan(position)) {
    return samples;
  }
  position = std::clamp(position, -kFar, kFar);
  const double radius = (curve == Curve::kCubic ? 2 : 1) * width;
  for (auto index = static_cast<int64_t>(std::ceil(position - radius)); index <= position + radius;
       ++index) {
    const double distance = std::abs(index - position) / width;
    const double weight =
        curve == Curve::kCubic ? cubic_weight(distance, cubic_slope) : 1 - distance;
    if (weight != 0) {
      samples.push_back({index, weight});
    }
  }
  return samples;
}

void drop_outside(Samples& samples, int64_t size) {
  std::erase_if(samples,
                [size](const Sample& sample) { return sample.index < 0 || sample.index >= size; });
}

void clamp_inside(Samples& samples, int64_t size) {
  for (Sample& sample : samples) {
    sample.index = std::max<int64_t>(std::min(sample.index, size - 1), 0);
  }
  // An empty axis has no end to move to.
  drop_outside(samples, size);
}

void merge_repeats(Samples& samples) {
  Samples merged;
  for (const Sample& sample : samples) {
    const auto same = std::find_if(merged.begin(), merged.end(), [&](const Sample& earlier) {
      return earlier.index == sample.index;
    });
    if (same == merged.end()) {
      merged.push_back(sample);
    } else {
      same->weight += sample.weight;
    }
  }
  samples = std::move(merged);
}

Samples combine(const Samples& outer, const Samples& inner, int64_t size) {
  Samples samples;
  for (const Sample& first : outer) {
    for (const Sample& second : inner) {
      samples.push_back({first.index * size + second.index, first.weight * second.weight});
    }
  }
  return samples;
}

double weighted_sum(const Samples& samples, const double* values, int64_t stride) {
  double sum = 0;
  for (const Sample& sample : samples) {
    sum += sample.weight * values[sample.index * stride];
  }
  return sum;
}

}  // namespace tenon
