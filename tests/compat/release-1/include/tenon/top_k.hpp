// The best few of a model's scores.
//
//   const auto scores = session.output_view(0).elements<const float>();
//   for (const size_t index : tenon::largest(scores, 5)) { ... }
//
// Both functions give indices, best first, and all of them if there are fewer than k. Of equal
// scores the earlier comes first. NaN comes after every number, in both directions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iterator>
#include <numeric>
#include <vector>

namespace tenon {
namespace detail {

template <class Scores, class Better>
std::vector<size_t> best_indices(const Scores& scores, size_t k, Better better) {
  const auto comes_first = [&](size_t left, size_t right) {
    const bool left_is_nan = std::isnan(static_cast<double>(scores[left]));
    const bool right_is_nan = std::isnan(static_cast<double>(scores[right]));
    if (left_is_nan != right_is_nan) {
      return right_is_nan;
    }
    return left_is_nan || scores[left] == scores[right] ? left < right
                                                        : better(scores[left], scores[right]);
  };
  std::vector<size_t> order(std::size(scores));
  std::iota(order.begin(), order.end(), size_t{0});
  const auto end = order.begin() + static_cast<ptrdiff_t>(std::min(k, order.size()));
  std::partial_sort(order.begin(), end, order.end(), comes_first);
  return {order.begin(), end};
}

}  // namespace detail

/// `scores` is a span, vector or array of numbers.
template <class Scores>
std::vector<size_t> largest(const Scores& scores, size_t k = 1) {
  return detail::best_indices(scores, k, std::greater<>());
}

template <class Scores>
std::vector<size_t> smallest(const Scores& scores, size_t k = 1) {
  return detail::best_indices(scores, k, std::less<>());
}

}  // namespace tenon
