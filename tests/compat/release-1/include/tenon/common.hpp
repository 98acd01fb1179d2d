// What the C++ layers over the application API and the plugin ABI share.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "tenon/dtype.hpp"
#include "tenon/types.h"

namespace tenon {

class Error : public std::runtime_error {
 public:
  Error(tenon_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  tenon_code code() const { return code_; }

 private:
  tenon_code code_;
};

/// A dense row-major tensor that somebody else owns.
class TensorView {
 public:
  TensorView() = default;
  TensorView(const tenon_tensor& raw) : raw_(raw) {}
  TensorView(DType dtype, std::span<const int64_t> dims, void* data)
      : raw_{static_cast<tenon_dtype>(dtype),
             static_cast<int32_t>(dims.size()),
             dims.data(),
             data,
             nullptr,
             0} {}

  DType dtype() const { return static_cast<DType>(raw_.dtype); }
  int rank() const { return raw_.rank; }
  std::span<const int64_t> dims() const {
    return {raw_.dims, static_cast<size_t>(raw_.rank > 0 ? raw_.rank : 0)};
  }
  /// A negative axis counts from the end.
  int64_t dim(int64_t axis) const { return raw_.dims[axis < 0 ? axis + raw_.rank : axis]; }
  int64_t size() const { return element_count(dims()); }
  size_t bytes() const { return byte_count(dtype(), size()); }

  /// Host memory; null for a tensor on a device.
  void* data() const { return raw_.data; }
  template <class T>
  std::span<T> elements() const {
    if (dtype() != dtype_of<T>()) {
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "a " + std::string(name_of(dtype())) +
                                                    " tensor was read as " +
                                                    std::string(name_of(dtype_of<T>())));
    }
    return {static_cast<T*>(raw_.data), static_cast<size_t>(size())};
  }

  const tenon_tensor& raw() const { return raw_; }

 private:
  tenon_tensor raw_{};
};

}  // namespace tenon
