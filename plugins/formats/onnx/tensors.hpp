// Finds a tensor's elements, in whichever of ONNX's ways they are stored.
#pragma once

#include <string>
#include <vector>

#include "proto.hpp"
#include "tenon/plugin/format.hpp"

namespace tenon::onnx {

/// Dense elements whose size has been checked against their shape.
struct Elements {
  Bytes bytes() const { return mapped.empty() ? Bytes(owned) : mapped; }
  /// The same elements in memory of their own, which is aligned.
  Elements copied() const;

  DType dtype = DType::kUndefined;
  Ints dims;
  /// At most one of these has them.
  Bytes mapped = {};
  std::vector<std::byte> owned = {};
};

template <class T>
Elements elements_of(const std::vector<T>& values, Ints dims) {
  const Bytes bytes = std::as_bytes(std::span(values));
  return {dtype_of<T>(), std::move(dims), {}, {bytes.begin(), bytes.end()}};
}

template <class T>
Elements list_of(const std::vector<T>& values) {
  return elements_of(values, {static_cast<int64_t>(values.size())});
}

template <class T>
Elements scalar_of(T value) {
  return elements_of(std::vector<T>{value}, {});
}

/// Refuses strings, complex numbers and unknown types. `holder` names what has the type.
DType checked_dtype(int64_t data_type, const std::string& holder);

Elements read_tensor(const TensorProto& tensor, const plugin::Import& file);
Elements read_sparse_tensor(const SparseTensorProto& tensor, const plugin::Import& file,
                            Limits& limits);

}  // namespace tenon::onnx
