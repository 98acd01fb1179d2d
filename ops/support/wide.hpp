// Reference kernels compute in one of three wide types, not in each element type:
//
//   std::vector<double> values = widen<double>(call.input(0));
//   ...
//   narrow(values, call.output());
//
// T is double, int64_t or uint64_t throughout. Integers wrap as they are narrowed.
#pragma once

#include <span>
#include <vector>

#include "core/base/tensor.hpp"

namespace tenon {

/// Fills `to` with the elements from `first` on.
template <class T>
void widen(const Tensor& from, int64_t first, std::span<T> to);

/// Stores `from` as the elements from `first` on.
template <class T>
void narrow(std::span<const T> from, const Tensor& to, int64_t first = 0);

template <class T>
std::vector<T> widen(const Tensor& from) {
  check_room_for(2 * from.size() * sizeof(T));  // a kernel mostly holds another like it
  std::vector<T> values(from.size());
  widen<T>(from, 0, values);
  return values;
}

template <class T>
void narrow(const std::vector<T>& from, const Tensor& to) {
  narrow<T>(std::span<const T>(from), to);
}

/// The element of a tensor that must have just one.
template <class T>
T scalar_of(const Tensor& tensor) {
  require(tensor.size() == 1, "expected one element, not {}", tensor.size());
  T value{};
  widen<T>(tensor, 0, {&value, 1});
  return value;
}

/// Calls `visitor` with a zero of the wide type that holds every value of `dtype`.
template <class Visitor>
void visit_wide(DType dtype, Visitor&& visitor) {
  if (is_float(dtype)) {
    visitor(double{});
  } else if (dtype == DType::kUint64) {
    visitor(uint64_t{});
  } else {
    visitor(int64_t{});
  }
}

/// A tensor of any type with these values.
template <class T>
Tensor make_tensor(DType dtype, Ints dims, const std::vector<T>& values) {
  Tensor tensor(dtype, std::move(dims));
  narrow(values, tensor);
  return tensor;
}

/// Sets every element.
void fill(const Tensor& tensor, double value);

}  // namespace tenon
