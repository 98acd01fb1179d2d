#pragma once

#include <memory>
#include <vector>

#include "tenon/tenon.hpp"

namespace tenon::cli {

using Dims = std::vector<int64_t>;

/// A tensor on the host. Copies share the elements.
class Array {
 public:
  /// Filled with zeros.
  Array(DType dtype, std::span<const int64_t> dims);
  static Array copy_of(const TensorView& tensor);

  const Value& value() const { return *value_; }
  const TensorView& view() const { return view_; }
  DType dtype() const { return view_.dtype(); }
  Dims dims() const { return {view_.dims().begin(), view_.dims().end()}; }
  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.data()), view_.bytes()};
  }

  Array converted_to(DType target) const;
  /// Of the same type, but with only such real numbers as `precision` holds exactly.
  Array rounded_to(DType precision) const;

 private:
  std::shared_ptr<const Value> value_;
  TensorView view_;
};

using Arrays = std::vector<Array>;

}  // namespace tenon::cli
