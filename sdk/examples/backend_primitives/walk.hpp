// Steps through the elements of tensors by their strides.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "tenon/plugin/kernels.hpp"

namespace primitives {

using namespace tenon;
using namespace tenon::plugin;
using Sizes = std::span<const int64_t>;

/// The strides that read a dense tensor as if it had been broadcast to `rank` axes.
inline Dims strides_of(Sizes dims, size_t rank) {
  Dims strides(rank, 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= dims.size(); ++back) {
    const int64_t size = dims[dims.size() - back];
    strides[rank - back] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return strides;
}

inline Dims strides_of(const TensorView& tensor) {
  return strides_of(tensor.dims(), tensor.rank());
}

/// For each index within `dims`, in row-major order, calls `visit` with its position in that order
/// and with its offset under each set of strides.
template <size_t kCount, class Visit>
void walk(Sizes dims, const std::array<Dims, kCount>& strides, Visit visit) {
  Dims index(dims.size(), 0);
  std::array<int64_t, kCount> offsets{};
  for (int64_t position = 0, end = element_count(dims); position < end; ++position) {
    visit(position, offsets);
    for (size_t axis = dims.size(); axis-- > 0;) {
      const bool wraps = ++index[axis] == dims[axis];
      for (size_t tensor = 0; tensor < kCount; ++tensor) {
        offsets[tensor] += strides[tensor][axis] * (wraps ? 1 - dims[axis] : 1);
      }
      if (!wraps) {
        break;
      }
      index[axis] = 0;
    }
  }
}

/// The strides that broadcast an input to the output.
inline Dims broadcast_strides(const Call& call, size_t input) {
  return strides_of(call.input(input).dims(), call.output().rank());
}

inline void copy_elements(const TensorView& from, int64_t from_first, const TensorView& to,
                          int64_t to_first, int64_t count = 1) {
  const size_t width = byte_count(to.dtype(), 1);
  std::copy_n(static_cast<const std::byte*>(from.data()) + from_first * width, count * width,
              static_cast<std::byte*>(to.data()) + to_first * width);
}

inline Dims integers_of(const TensorView& tensor) {
  if (tensor.dtype() == DType::kInt32) {
    return {tensor.elements<int32_t>().begin(), tensor.elements<int32_t>().end()};
  }
  return {tensor.elements<int64_t>().begin(), tensor.elements<int64_t>().end()};
}

/// A negative axis or index counts from the end.
inline int64_t from_start(int64_t position, int64_t size) {
  return position < 0 ? position + size : position;
}

}  // namespace primitives
