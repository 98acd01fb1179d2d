#include <cmath>
#include <functional>
#include <numeric>

#include "cpu/kernels/activation.hpp"
#include "cpu/kernels/reduce.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/reduce_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.hpp"
#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using enum Reduction;

/// Longer series are halved, so that rounding errors grow with the logarithm of the length.
constexpr int64_t kLongestSeries = 64;
/// Enough independent totals to hide the latency of an addition.
constexpr int64_t kTotals = 4;

template <Reduction kKind>
struct Fold {
  static HWY_INLINE Vector identity() {
    if constexpr (kKind == kMax || kKind == kMin) {
      return splat(kKind == kMax ? -kInfinity : kInfinity);
    }
    return splat(kKind == kProduct ? 1 : 0);
  }

  static HWY_INLINE Vector merge(Vector a, Vector b) {
    if constexpr (kKind == kMax || kKind == kMin) {
      return kKind == kMax ? maximum(a, b) : minimum(a, b);
    }
    return kKind == kProduct ? a * b : a + b;
  }

  static HWY_INLINE Vector add(Vector total, Vector x, Vector centre) {
    if constexpr (kKind == kSumOfSquares) {
      return hn::MulAdd(x - centre, x - centre, total);
    }
    return merge(total, kKind == kSumOfMagnitudes ? hn::Abs(x) : x);
  }

  static HWY_INLINE float across_lanes(Vector total) {
    if constexpr (kKind == kProduct) {
      float lanes[kLanes];
      store(total, lanes);
      return std::accumulate(lanes, lanes + kLanes, 1.0F, std::multiplies<>());
    }
    if constexpr (kKind == kMax || kKind == kMin) {
      if (!hn::AllTrue(kFloats, hn::Eq(total, total))) {
        return std::numeric_limits<float>::quiet_NaN();
      }
      return kKind == kMax ? max_of_lanes(total) : min_of_lanes(total);
    }
    return sum_of_lanes(total);
  }

  /// A partial result in each lane.
  static Vector along(const float* from, int64_t length, float centre_value) {
    constexpr int64_t kStep = kTotals * kLanes;
    if (length > kLongestSeries * kStep) {
      const int64_t half = length / kStep / 2 * kStep;
      return merge(along(from, half, centre_value),
                   along(from + half, length - half, centre_value));
    }
    const Vector centre = splat(centre_value);
    Vector total = identity();
    int64_t index = 0;
    if (length >= kStep) {
      Vector totals[kTotals] = {total, total, total, total};
      for (; index + kStep <= length; index += kStep) {
        for (int64_t part = 0; part < kTotals; ++part) {
          totals[part] = add(totals[part], load(from + index + part * kLanes), centre);
        }
      }
      total = merge(merge(totals[0], totals[1]), merge(totals[2], totals[3]));
    }
    for_each_vector(length - index, [&](int64_t at, auto lanes) HWY_ATTR {
      total = lanes.select(add(total, lanes.load(from + index + at), centre), total);
    });
    return total;
  }

  static float of_row(const float* from, int64_t length, float centre = 0) {
    return across_lanes(along(from, length, centre));
  }

  static void of_columns(const Lines& lines, const float* centres, float* to) {
    if (lines.length > kLongestSeries) {
      Lines first = lines;
      first.length = lines.length / 2;
      Lines second = lines;
      second.length -= first.length;
      second.from += first.length * lines.stride;
      float rest[Lines::kWidest];
      of_columns(first, centres, to);
      of_columns(second, centres, rest);
      for_each_vector(lines.count, [&](int64_t at, auto lanes) HWY_ATTR {
        lanes.store(merge(lanes.load(to + at), lanes.load(rest + at)), to + at);
      });
      return;
    }
    for_each_vector(lines.count, [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector centre = centres != nullptr ? lanes.load(centres + at) : splat(0);
      Vector total = identity();
      for (int64_t row = 0; row < lines.length; ++row) {
        total = add(total, lanes.load(lines.from + row * lines.stride + at), centre);
      }
      lanes.store(total, to + at);
    });
  }

  static void of_lines(const Lines& lines, const float* centres, float* to) {
    if (lines.stride != 1) {
      return of_columns(lines, centres, to);
    }
    for (int64_t line = 0; line < lines.count; ++line) {
      const float centre = centres != nullptr ? centres[line] : 0;
      to[line] = of_row(lines.from + line * lines.length, lines.length, centre);
    }
  }
};

void reduce(Reduction reduction, const Lines& lines, const float* centres, float* to) {
  switch (reduction) {
    case kSum:
      return Fold<kSum>::of_lines(lines, centres, to);
    case kSumOfSquares:
      return Fold<kSumOfSquares>::of_lines(lines, centres, to);
    case kSumOfMagnitudes:
      return Fold<kSumOfMagnitudes>::of_lines(lines, centres, to);
    case kProduct:
      return Fold<kProduct>::of_lines(lines, centres, to);
    case kMax:
      return Fold<kMax>::of_lines(lines, centres, to);
    case kMin:
      return Fold<kMin>::of_lines(lines, centres, to);
  }
}

/// The sum of exp(x - peak) in each lane. The terms are stored too, unless `to` is null.
Vector sum_of_powers(const float* from, int64_t length, float peak, float* to) {
  if (length > kLongestSeries * kLanes) {
    const int64_t half = length / kLanes / 2 * kLanes;
    return sum_of_powers(from, half, peak, to) +
           sum_of_powers(from + half, length - half, peak, to != nullptr ? to + half : to);
  }
  Vector total = splat(0);
  for_each_vector(length, [&](int64_t at, auto lanes) HWY_ATTR {
    const Vector power = exp(lanes.load(from + at) - splat(peak));
    total = lanes.select(total + power, total);
    if (to != nullptr) {
      lanes.store(power, to + at);
    }
  });
  return total;
}

void softmax_of_row(const float* from, int64_t length, bool logarithm, float* to) {
  const float peak = max_of_lanes(Fold<kMax>::along(from, length, 0));
  const float total = sum_of_lanes(sum_of_powers(from, length, peak, logarithm ? nullptr : to));
  if (logarithm) {
    const Vector offset = splat(std::log(total));
    map(from, to, length, [=](Vector x) HWY_ATTR { return x - splat(peak) - offset; });
  } else {
    const Vector share = splat(1 / total);
    map(to, to, length, [=](Vector power) HWY_ATTR { return power * share; });
  }
}

void softmax_of_columns(const Lines& lines, bool logarithm, float* to) {
  float peaks[Lines::kWidest];
  float totals[Lines::kWidest] = {};
  const auto each_vector = [&](const auto& visit) HWY_ATTR {
    for (int64_t row = 0; row < lines.length; ++row) {
      for_each_vector(lines.count, [&](int64_t column, auto lanes) HWY_ATTR {
        visit(row * lines.stride + column, column, lanes);
      });
    }
  };
  Fold<kMax>::of_columns(lines, nullptr, peaks);
  each_vector([&](int64_t at, int64_t column, auto lanes) HWY_ATTR {
    const Vector shifted = lanes.load(lines.from + at) - lanes.load(peaks + column);
    const Vector power = exp(shifted);
    lanes.store(lanes.load(totals + column) + power, totals + column);
    lanes.store(logarithm ? shifted : power, to + at);
  });
  for (int64_t column = 0; column < lines.count; ++column) {
    totals[column] = logarithm ? std::log(totals[column]) : 1 / totals[column];
  }
  each_vector([&](int64_t at, int64_t column, auto lanes) HWY_ATTR {
    const Vector x = lanes.load(to + at);
    const Vector total = lanes.load(totals + column);
    lanes.store(logarithm ? x - total : x * total, to + at);
  });
}

void softmax(const Lines& lines, bool logarithm, float* to) {
  if (lines.stride != 1) {
    return softmax_of_columns(lines, logarithm, to);
  }
  for (int64_t start = 0; start < lines.count * lines.length; start += lines.length) {
    softmax_of_row(lines.from + start, lines.length, logarithm, to + start);
  }
}

RowStatistics normalise(const float* from, int64_t length, const RowNorm& norm, float* to) {
  const auto count = static_cast<float>(length);
  const float mean = norm.centres ? Fold<kSum>::of_row(from, length) / count : 0;
  const float variance = Fold<kSumOfSquares>::of_row(from, length, mean) / count;
  const float inverse_deviation = 1 / std::sqrt(variance + norm.epsilon);
  const float* scale = norm.scale;
  const float* bias = norm.bias;
  for_each_vector(length, [=](int64_t at, auto lanes) HWY_ATTR {
    const Vector unit = (lanes.load(from + at) - splat(mean)) * splat(inverse_deviation);
    const Vector offset = bias != nullptr ? lanes.load(bias + at) : splat(0);
    lanes.store(hn::MulAdd(unit, lanes.load(scale + at), offset), to + at);
  });
  return {mean, inverse_deviation};
}

constexpr LineKernels kLineKernels{reduce, softmax, normalise};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const LineKernels& line_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kLineKernels);
}

}  // namespace tenon::cpu
#endif
