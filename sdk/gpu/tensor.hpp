// Tensors as operators see them at bind: strided views of storage that gets its memory later.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tenon/dtype.hpp"

namespace tenon::gpu {

/// One number for each axis.
using Dims = std::vector<int64_t>;
/// A layout: the axes as they nest in memory, outermost first.
using Order = Dims;

Order plain_order(int rank);
/// (0, 2, 3, ..., 1)
Order channels_last_order(int rank);

/// The product of the sizes, or -1 if one of them is unknown.
int64_t known_product(std::span<const int64_t> dims);

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Counts a negative axis from the end.
constexpr int axis_index(int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// Inside a partition each element has a cell of one 32-bit word, or two, so that no kernel needs
/// 8-bit or 64-bit types. A narrower element's bits lie at the bottom of its word.
constexpr int64_t cell_bytes(DType dtype) {
  return bits_of(dtype) > 32 ? 8 : 4;
}

/// Memory that tensors can view.
struct Storage {
  enum class Kind { kNone, kWeight, kInput, kTable, kScratch, kFault };

  Kind kind = Kind::kNone;
  size_t index = 0;

  bool operator==(const Storage&) const = default;
};

/// The offset and the strides count cells. A stride may be zero or negative; that of an axis of
/// size 1 means nothing.
struct Tensor {
  DType dtype = DType::kUndefined;
  Dims dims;
  Dims strides;
  Storage storage;
  int64_t offset = 0;
  /// A float32 tensor whose cells are float16.
  bool halved = false;

  static Tensor dense(DType dtype, const Dims& dims, const Order& order, Storage storage);

  explicit operator bool() const { return storage.kind != Storage::Kind::kNone; }
  int rank() const { return static_cast<int>(dims.size()); }
  int64_t size() const { return element_count(dims); }
  int64_t bytes_per_cell() const { return halved ? 2 : cell_bytes(dtype); }
  /// A negative axis counts from the end.
  int64_t dim(int64_t axis) const { return dims[axis_index(axis, rank())]; }
  int64_t stride(int64_t axis) const { return strides[axis_index(axis, rank())]; }

  /// Whether the elements lie in this order, without gaps or repeats.
  bool is_dense(const Order& order) const;
  /// The layout for a tensor computed from this one: channels-last stays so, the rest is plain.
  Order preferred_order() const;

  // Other views of the same memory.

  /// Axis i of the result is axis permutation[i].
  Tensor permuted(const Order& permutation) const;
  Tensor sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Tensor broadcast_to(const Dims& target) const;
  /// Inserts an axis along which the elements repeat.
  Tensor with_axis(int axis, int64_t count) const;
  /// Keeps the elements whose index on these axes is 0.
  Tensor without_axes(int first, int count = 1) const;
  /// Empty when strides cannot express it; a plain tensor always can.
  std::optional<Tensor> reshaped(const Dims& target) const;
};

}  // namespace tenon::gpu
