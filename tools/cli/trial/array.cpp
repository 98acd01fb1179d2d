#include "tools/cli/trial/array.hpp"

#include <algorithm>

#include "tools/cli/elements.hpp"

namespace tenon::cli {

Array::Array(DType dtype, std::span<const int64_t> dims)
    : value_(std::make_shared<Value>(Value::allocate(dtype, {dims.begin(), dims.end()}))),
      view_(value_->view()) {
  std::fill_n(bytes().data(), bytes().size(), std::byte{0});
}

Array Array::copy_of(const TensorView& tensor) {
  Array copy(tensor.dtype(), tensor.dims());
  std::copy_n(static_cast<const std::byte*>(tensor.data()), tensor.bytes(), copy.bytes().data());
  return copy;
}

Array Array::converted_to(DType target) const {
  Array result(target, view_.dims());
  const int64_t count = view_.size();
  for (int64_t index = 0; index < count; ++index) {
    write_element(target, result.view().data(), index, element_at(view_, index));
  }
  return result;
}

Array Array::rounded_to(DType precision) const {
  const bool rounds = is_float(dtype()) && is_float(precision) && bits_of(precision) < 32;
  return rounds ? converted_to(precision).converted_to(dtype()) : *this;
}

}  // namespace tenon::cli
