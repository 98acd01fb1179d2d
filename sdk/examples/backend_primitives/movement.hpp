// The primitives that move elements without looking at them.
#pragma once

#include <algorithm>
#include <utility>

#include "walk.hpp"

namespace primitives {

/// Fills the output from the first input's elements at `first + index * strides`.
inline void copy_strided(const Call& call, const Dims& strides, int64_t first = 0) {
  const TensorView from = call.input(0);
  const TensorView to = call.output();
  walk<1>(to.dims(), {strides}, [&](int64_t position, const auto& offsets) {
    copy_elements(from, first + offsets[0], to, position);
  });
}

inline void reshape(const Call& call) {
  copy_elements(call.input(0), 0, call.output(), 0, call.output().size());
}

inline void expand(const Call& call) {
  copy_strided(call, broadcast_strides(call, 0));
}

inline void transpose(const Call& call) {
  const Dims source = strides_of(call.input(0));
  const Sizes order = call.node().integers("perm");
  Dims strides(source.rbegin(), source.rend());
  for (size_t axis = 0; axis < order.size(); ++axis) {
    strides[axis] = source[from_start(order[axis], std::ssize(source))];
  }
  copy_strided(call, strides);
}

/// The output's shape already says where each axis ends.
inline void slice(const Call& call) {
  const TensorView x = call.input(0);
  const Dims starts = integers_of(call.input(1));
  Dims strides = strides_of(x);
  int64_t first = 0;
  for (size_t index = 0; index < starts.size(); ++index) {
    const int64_t axis = call.has_input(3) ? from_start(integers_of(call.input(3))[index], x.rank())
                                           : static_cast<int64_t>(index);
    const int64_t step = call.has_input(4) ? integers_of(call.input(4))[index] : 1;
    const int64_t size = x.dim(axis);
    first += std::clamp<int64_t>(from_start(starts[index], size), 0, size - 1) * strides[axis];
    strides[axis] *= std::clamp(step, -size, size);
  }
  copy_strided(call, strides, first);
}

inline void concat(const Call& call) {
  const TensorView y = call.output();
  const int64_t rows =
      element_count(y.dims().first(from_start(call.node().integer("axis"), y.rank())));
  int64_t position = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t input = 0; input < call.node().input_count(); ++input) {
      const int64_t length = call.input(input).size() / rows;
      copy_elements(call.input(input), row * length, y, position, length);
      position += length;
    }
  }
}

/// Indices are data, so nobody has checked them.
inline int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                "index " + std::to_string(index) + " is outside a size of " + std::to_string(size));
  }
  return from_start(index, size);
}

inline void gather(const Call& call) {
  const TensorView x = call.input(0);
  const int64_t axis = from_start(call.node().integer("axis"), x.rank());
  const int64_t size = x.dim(axis);
  const int64_t length = element_count(x.dims().subspan(axis + 1));
  const Dims indices = integers_of(call.input(1));
  int64_t position = 0;
  for (int64_t row = 0; row < element_count(x.dims().first(axis)); ++row) {
    for (const int64_t index : indices) {
      copy_elements(x, (row * size + checked_index(index, size)) * length, call.output(), position,
                    length);
      position += length;
    }
  }
}

inline void gather_elements(const Call& call) {
  const TensorView x = call.input(0);
  const int64_t axis = from_start(call.node().integer("axis"), x.rank());
  const Dims indices = integers_of(call.input(1));
  Dims strides = strides_of(x);
  const int64_t stride = std::exchange(strides[axis], 0);
  walk<1>(call.output().dims(), {strides}, [&](int64_t position, const auto& offsets) {
    const int64_t index = checked_index(indices[position], x.dim(axis));
    copy_elements(x, offsets[0] + index * stride, call.output(), position);
  });
}

inline void where(const Call& call) {
  const std::span condition = call.input(0).elements<bool>();
  walk<3>(call.output().dims(),
          {broadcast_strides(call, 0), broadcast_strides(call, 1), broadcast_strides(call, 2)},
          [&](int64_t position, const auto& offsets) {
            const size_t chosen = condition[offsets[0]] ? 1 : 2;
            copy_elements(call.input(chosen), offsets[chosen], call.output(), position);
          });
}

}  // namespace primitives
