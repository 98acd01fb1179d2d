#include "ops/support/indexing.hpp"

namespace tenon {

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(Ints axes, int64_t rank) {
  std::vector<bool> seen(rank, false);
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    require(!seen[axis], "axis {} is given twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Ints axes_or_all(const Ints& axes, int64_t rank) {
  return axes.empty() ? iota(0, rank) : normalize_axes(axes, rank);
}

std::vector<bool> axis_mask(const Ints& axes, int64_t rank) {
  std::vector<bool> listed(rank, false);
  for (const int64_t axis : axes) {
    listed[normalize_axis(axis, rank)] = true;
  }
  return listed;
}

int64_t normalize_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "index {} is out of range for an axis of size {}", index,
         size);
  }
  return index < 0 ? index + size : index;
}

Ints iota(int64_t first, int64_t last) {
  Ints numbers;
  for (int64_t number = first; number < last; ++number) {
    numbers.push_back(number);
  }
  return numbers;
}

Ints strides_of(std::span<const int64_t> dims) {
  Ints strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  }
  return strides;
}

Ints broadcast_strides(std::span<const int64_t> dims, int64_t rank) {
  Ints strides = strides_of(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) {
      strides[axis] = 0;
    }
  }
  strides.insert(strides.begin(), rank - std::ssize(dims), 0);
  return strides;
}

int64_t offset_of(std::span<const int64_t> index, std::span<const int64_t> strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    offset += index[axis] * strides[axis];
  }
  return offset;
}

bool next_index(Ints& index, std::span<const int64_t> dims) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < dims[axis]) {
      return true;
    }
    index[axis] = 0;
  }
  return false;
}

AroundAxis::AroundAxis(std::span<const int64_t> dims, int64_t axis) {
  axis = normalize_axis(axis, std::ssize(dims));
  outer = element_count(dims.first(axis));
  size = dims[axis];
  inner = element_count(dims.subspan(axis + 1));
}

}  // namespace tenon
