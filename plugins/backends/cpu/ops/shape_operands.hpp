// Reads operands that hold sizes, axes or indices.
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

/// The value of an int32 or int64 constant that has one element. For claim and compile.
inline std::optional<int64_t> constant_integer(Operand operand) {
  if (!operand.is_constant() || element_count(operand.dims()) != 1) {
    return std::nullopt;
  }
  const OpenConstant constant(operand);
  return IntegerList::read_integer(constant.data(), constant.dtype(), 0);
}

}  // namespace tenon::cpu
