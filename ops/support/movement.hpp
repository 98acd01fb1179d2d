// Moves elements without looking at them, so that one kernel serves every element type.
#pragma once

#include <span>

#include "core/base/tensor.hpp"

namespace tenon {

/// Copies a run of elements between tensors of one element width.
void copy_elements(const Tensor& from, int64_t from_first, const Tensor& to, int64_t to_first,
                   int64_t count);

/// The elements at `first + index * strides`. A stride may be zero or negative.
struct Region {
  const Tensor& tensor;
  Ints strides;
  int64_t first = 0;
};

/// The whole of a tensor.
Region region_of(const Tensor& tensor);

/// Copies the element at each index within `dims`. The caller keeps both regions in bounds.
void copy_region(std::span<const int64_t> dims, const Region& from, const Region& to);

void broadcast_into(const Tensor& from, const Tensor& to);
/// Shares the elements if none has to be repeated.
Tensor broadcast_to(const Tensor& tensor, const Ints& dims);
/// Axis i of `to` is axis `order[i]` of `from`. Only the strides of `to` follow from that, so it
/// may have any shape with as many elements.
void transpose_into(const Tensor& from, const Ints& order, const Tensor& to);
Tensor transposed(const Tensor& tensor, const Ints& order);
/// Copies the slices at these positions along an axis. Throws for one that is out of range.
void take_into(const Tensor& from, int64_t axis, Ints positions, const Tensor& to);

}  // namespace tenon
