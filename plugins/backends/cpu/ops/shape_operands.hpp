// Reads the integer operands that decide shapes.
#pragma once

#include "cpu/engine/binder.hpp"

namespace tenon::cpu {

/// A list of int32 or int64 elements, which is empty when the operand is left out.
class IntegerList {
 public:
  IntegerList(const Binder& binder, Operand operand)
      : elements_(operand ? binder.elements(operand) : TensorView()),
        size_(operand ? elements_.size() : 0) {}

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t operator[](int64_t index) const {
    return read_integer(elements_.data(), elements_.dtype(), index);
  }

  static int64_t read_integer(const void* elements, DType dtype, int64_t index) {
    return dtype == DType::kInt32 ? static_cast<const int32_t*>(elements)[index]
                                  : static_cast<const int64_t*>(elements)[index];
  }

 private:
  TensorView elements_;
  int64_t size_;
};

}  // namespace tenon::cpu
