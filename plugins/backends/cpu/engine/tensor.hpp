// Tensors as kernels see them at bind: strided views of buffers that get their memory at run time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "cpu/engine/sizes.hpp"
#include "tenon/dtype.hpp"

namespace tenon::cpu {

inline constexpr int kMaxRank = 12;

/// One number for each axis, kept off the heap. A negative index counts from the end.
class Dims {
 public:
  Dims() = default;
  Dims(std::span<const int64_t> values);
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  static Dims filled(int count, int64_t value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t operator[](int64_t axis) const { return values_[axis < 0 ? axis + size_ : axis]; }
  int64_t& operator[](int64_t axis) { return values_[axis < 0 ? axis + size_ : axis]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  bool operator==(const Dims& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

  /// The product over the axes from `first` up to `last`.
  int64_t product(int first, int last) const {
    return element_count({begin() + first, begin() + last});
  }
  int64_t product() const { return product(0, size_); }

  void push_back(int64_t value) { insert(size_, value); }
  void insert(int axis, int64_t value);
  void erase(int axis);

 private:
  int size_ = 0;
  std::array<int64_t, kMaxRank> values_{};
};

/// A layout: the axes as they nest in memory, outermost first.
using Order = Dims;

Order plain_order(int rank);
/// (0, 2, 3, ..., 1)
Order channels_last_order(int rank);

/// A place in one of a run's buffers. Frame::data turns it into a pointer.
struct Address {
  int32_t buffer = -1;
  int64_t offset = 0;  // in bytes

  explicit operator bool() const { return buffer >= 0; }
  bool operator==(const Address&) const = default;
};

/// Strides count elements, and may be zero or negative. That of an axis of size 1 means nothing.
/// Types narrower than a byte are always plain.
struct Tensor {
  DType dtype = DType::kUndefined;
  Dims dims;
  Dims strides;
  Address address;

  static Tensor dense(DType dtype, const Dims& dims, const Order& order, Address address);

  int rank() const { return dims.size(); }
  int64_t size() const { return dims.product(); }
  int64_t element_bytes() const { return bits_of(dtype) / 8; }

  /// The axes by falling stride. Those of size 1 and broadcast ones keep their places.
  Order order() const;
  /// Whether the elements lie in this order, without gaps or repeats.
  bool is_dense(const Order& order) const;
  bool is_dense() const { return is_dense(order()); }
  bool is_plain() const { return is_dense(plain_order(rank())); }

  // Other views of the same memory.

  /// Axis i of the result is axis permutation[i]. So `permuted(order())` of a dense tensor is
  /// plain.
  Tensor permuted(const Order& permutation) const;
  Tensor sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  Tensor broadcast_to(const Dims& target) const;
  /// Empty when strides cannot express it; a plain tensor always can.
  std::optional<Tensor> reshaped(const Dims& target) const;
};

}  // namespace tenon::cpu
