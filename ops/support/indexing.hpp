// Axes, strides and walks over the indices of a dense row-major tensor.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/base/tensor.hpp"

namespace tenon {

/// A negative axis counts from the end. Throws unless it is in [-rank, rank).
int64_t normalize_axis(int64_t axis, int64_t rank);
/// Keeps their order. Also throws for an axis that is repeated.
Ints normalize_axes(Ints axes, int64_t rank);
/// Likewise, but an empty list stands for every axis.
Ints axes_or_all(const Ints& axes, int64_t rank);
/// For each axis of the rank, whether it is listed.
std::vector<bool> axis_mask(const Ints& axes, int64_t rank);
/// A negative index counts from the end. Throws unless it is in [-size, size).
int64_t normalize_index(int64_t index, int64_t size);

/// first, first + 1, ..., last - 1.
Ints iota(int64_t first, int64_t last);

/// In elements.
Ints strides_of(std::span<const int64_t> dims);
/// The strides that read a tensor of `dims` as if it had been broadcast to `rank` dimensions.
Ints broadcast_strides(std::span<const int64_t> dims, int64_t rank);
int64_t offset_of(std::span<const int64_t> index, std::span<const int64_t> strides);

/// Steps to the next index in row-major order; after the last, returns false.
bool next_index(Ints& index, std::span<const int64_t> dims);

/// Calls `visit(const Ints& index)` in row-major order: once for a scalar, never if empty.
template <class Visit>
void for_each_index(std::span<const int64_t> dims, Visit&& visit) {
  if (element_count(dims) == 0) {
    return;
  }
  Ints index(dims.size(), 0);
  do {
    visit(std::as_const(index));
  } while (next_index(index, dims));
}

/// A tensor seen as [outer, size, inner] around one of its axes.
struct AroundAxis {
  AroundAxis(std::span<const int64_t> dims, int64_t axis);

  int64_t offset(int64_t before, int64_t along, int64_t after) const {
    return (before * size + along) * inner + after;
  }

  int64_t outer;
  int64_t size;
  int64_t inner;
};

}  // namespace tenon
