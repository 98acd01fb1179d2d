// Reading between the samples of a tensor, as a weighted sum of the samples nearby.
#pragma once

#include <cstdint>
#include <vector>

namespace tenon {

struct Sample {
  int64_t index;
  double weight;
};

using Samples = std::vector<Sample>;

struct Filter {
  enum class Curve { kLinear, kCubic };

  /// The samples with a weight other than 0, be their indices inside the tensor or not. A position
  /// that is NaN has none.
  Samples around(double position) const;

  Curve curve = Curve::kLinear;
  /// The slope of the cubic at a distance of 1.
  double cubic_slope = -0.75;
  /// Widens the filter, against aliasing. The weights then no longer sum to 1.
  double width = 1;
};

/// Drops the samples outside [0, size), as if they were 0.
void drop_outside(Samples& samples, int64_t size);
/// Moves the samples outside [0, size) to its nearer end.
void clamp_inside(Samples& samples, int64_t size);
/// Adds up the samples of one index, so that combining axes never gives more than there are pixels.
void merge_repeats(Samples& samples);
/// Extends samples of some axes by those of the next axis, which has this size.
Samples combine(const Samples& outer, const Samples& inner, int64_t size);
double weighted_sum(const Samples& samples, const double* values, int64_t stride = 1);

}  // namespace tenon
