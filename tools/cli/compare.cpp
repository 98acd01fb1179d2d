#include "tools/cli/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/cli/elements.hpp"

namespace tenon::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Zero for two NaNs or equal infinities, and infinite where only one side is either.
double distance_between(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) {
    return 0;
  }
  const double distance = std::abs(actual - expected);
  return std::isnan(distance) ? kInfinity : distance;
}

std::string value_text(const Value& value) {
  switch (value.kind()) {
    case TENON_KIND_TENSOR:
      return type_text(value.view());
    case TENON_KIND_SEQUENCE:
      return "a sequence of " + count_of(value.length(), "tensor");
    default:
      return "nothing";
  }
}

/// The square root of a sum of squares that would overflow or underflow if kept as it is.
class Norm {
 public:
  void add(double magnitude) {
    if (magnitude > largest_) {
      sum_ = 1 + sum_ * (largest_ / magnitude) * (largest_ / magnitude);
      largest_ = magnitude;
    } else if (magnitude > 0 && std::isfinite(magnitude)) {
      sum_ += (magnitude / largest_) * (magnitude / largest_);
    }
  }
  double largest() const { return largest_; }
  double value() const { return largest_ * std::sqrt(sum_); }

 private:
  double largest_ = 0;
  double sum_ = 0;
};

Comparison compare_elements(const TensorView& actual, const TensorView& expected,
                            const Tolerance& tolerance) {
  const DType dtype = expected.dtype();
  const int64_t count = expected.size();
  Norm errors;
  Norm answers;
  int64_t wrong_count = 0;
  int64_t first_wrong = 0;
  for (int64_t index = 0; index < count; ++index) {
    const double wanted = element_at(expected, index);
    const double magnitude = std::isfinite(wanted) ? std::abs(wanted) : 0;
    const double error = distance_between(element_at(actual, index), wanted);
    errors.add(error);
    answers.add(magnitude);

    // A double cannot tell large 64-bit integers apart.
    const bool wrong = is_float(dtype) ? error > tolerance.atol + tolerance.rtol * magnitude
                                       : read_element<uint64_t>(dtype, actual.data(), index) !=
                                             read_element<uint64_t>(dtype, expected.data(), index);
    if (wrong && wrong_count++ == 0) {
      first_wrong = index;
    }
  }

  Comparison result{"", errors.largest(), 0};
  if (errors.largest() > 0) {
    result.relative_l2 = errors.value() / answers.value();
  }
  if (tolerance.l2 && is_float(dtype)) {
    if (!(result.relative_l2 <= *tolerance.l2)) {
      result.mismatch =
          fmt::format("relative L2 error {:.3g} is over {}", result.relative_l2, *tolerance.l2);
    }
  } else if (wrong_count > 0) {
    result.mismatch = fmt::format(
        "{} of {} wrong, first at {}: expected {}, got {}", wrong_count, count_of(count, "element"),
        dims_text(position_of(first_wrong, expected.dims())),
        element_text(expected, first_wrong, 8), element_text(actual, first_wrong, 8));
  }
  return result;
}

}  // namespace

void Comparison::merge(const Comparison& part, const std::string& where) {
  max_abs_error = std::max(max_abs_error, part.max_abs_error);
  relative_l2 = std::max(relative_l2, part.relative_l2);
  if (mismatch.empty() && !part.mismatch.empty()) {
    mismatch = where + ": " + part.mismatch;
  }
}

Comparison failed_run(const Error& error) {
  constexpr double kNotMeasured = std::numeric_limits<double>::quiet_NaN();
  return {error.what(), kNotMeasured, kNotMeasured};
}

Comparison compare(const Value& actual, const Value& expected, const Tolerance& tolerance) {
  const std::string actual_type = value_text(actual);
  const std::string expected_type = value_text(expected);
  if (actual_type != expected_type) {
    return {fmt::format("expected {}, got {}", expected_type, actual_type), kInfinity, kInfinity};
  }
  if (expected.kind() == TENON_KIND_TENSOR) {
    return compare_elements(actual.view(), expected.view(), tolerance);
  }
  Comparison result;
  for (size_t index = 0; index < expected.length(); ++index) {
    result.merge(compare(actual.item(index), expected.item(index), tolerance),
                 fmt::format("item {}", index));
  }
  return result;
}

}  // namespace tenon::cli
