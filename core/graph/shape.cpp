#include <algorithm>

#include "core/graph/dim.hpp"
#include "sdk/support/bounds.hpp"

namespace tenon {

Shape to_shape(std::span<const int64_t> sizes) {
  return {sizes.begin(), sizes.end()};
}

std::optional<Ints> to_integers(std::span<const Dim> dims) {
  Ints sizes;
  sizes.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) {
      return std::nullopt;
    }
    sizes.push_back(dim.value());
  }
  return sizes;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) {
    result = result * dim;
  }
  return result;
}

void check_sizes(const Shape& shape) {
  double bound = 1;
  for (const Dim& dim : shape) {
    if (!dim.is_constant()) {
      continue;
    }
    if (dim.value() < 0) {
      fail(TENON_ERROR_INVALID_MODEL, "shape {} has a negative size", to_string(shape));
    }
    bound *= static_cast<double>(std::max<int64_t>(dim.value(), 1));
  }
  if (bound > static_cast<double>(kMaxElements)) {
    fail(TENON_ERROR_INVALID_MODEL, "shape {} has too many elements", to_string(shape));
  }
}

Shape broadcast(const Shape& left, const Shape& right) {
  const Dim one = 1;
  Shape result(std::max(left.size(), right.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const Dim& first = back <= left.size() ? left[left.size() - back] : one;
    const Dim& second = back <= right.size() ? right[right.size() - back] : one;
    if (first.is_constant() && second.is_constant() && first.value() != second.value() &&
        first.value() != 1 && second.value() != 1) {
      fail(TENON_ERROR_INVALID_MODEL, "shapes {} and {} do not broadcast", to_string(left),
           to_string(right));
    }
    result[result.size() - back] = broadcast(first, second);
  }
  return result;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Dim& dim : shape) {
    text += (text.size() > 1 ? ", " : "") + to_string(dim);
  }
  return text + "]";
}

}  // namespace tenon
