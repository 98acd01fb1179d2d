// Operands, and the numbers and buffers that fill them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <variant>
#include <vector>

#include "tenon/dtype.hpp"

namespace tenon::webnn {

using Sizes = std::vector<int64_t>;

inline constexpr DType kDataTypes[] = {
    DType::kFloat32, DType::kFloat16, DType::kInt32, DType::kUint32, DType::kInt64,
    DType::kUint64,  DType::kInt8,    DType::kUint8, DType::kInt4,   DType::kUint4};
inline constexpr int64_t kMaxRank = 8;

struct OperandDescriptor {
  size_t byte_length() const { return byte_count(data_type, element_count(shape)); }
  bool operator==(const OperandDescriptor&) const = default;

  DType data_type = DType::kFloat32;
  /// Empty for a scalar. Each size is from 1 to 2^31 - 1.
  Sizes shape = {};
};

/// A value of a graph under construction. A default one stands for an option that is left out.
class Operand {
 public:
  Operand() = default;

  explicit operator bool() const { return id_ != 0; }
  const OperandDescriptor& descriptor() const { return descriptor_; }
  DType data_type() const { return descriptor_.data_type; }
  const Sizes& shape() const { return descriptor_.shape; }
  int64_t rank() const { return std::ssize(shape()); }

 private:
  friend class Lowering;

  uint64_t builder_ = 0;
  uint32_t id_ = 0;
  OperandDescriptor descriptor_;
};

/// A real number, or an integer that keeps all of its 64 bits. As an element of an integer type, it
/// is truncated and then held to that type's range.
struct Number {
  Number(std::floating_point auto number) : value(static_cast<double>(number)) {}
  Number(std::signed_integral auto number) : value(static_cast<int64_t>(number)) {}
  Number(std::unsigned_integral auto number) : value(static_cast<uint64_t>(number)) {}

  std::variant<double, int64_t, uint64_t> value;
};

/// A view of a vector, array or span, whose elements must have the operand's type. Bytes
/// (std::byte, uint8_t) serve any type, and uint16_t serves float16.
template <class Byte>
struct BasicBuffer {
  template <class Elements>
    requires requires(Elements& elements) {
      reinterpret_cast<Byte*>(std::data(elements));
      std::size(elements);
    }
  BasicBuffer(Elements&& elements)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : bytes(reinterpret_cast<Byte*>(std::data(elements)),
              std::size(elements) * sizeof(*std::data(elements))) {
    using Element = std::remove_cvref_t<decltype(*std::data(elements))>;
    if constexpr (!std::same_as<Element, std::byte>) {
      element_type = dtype_of<Element>();
    }
  }

  std::span<Byte> bytes;
  DType element_type = DType::kUint8;
};

using Buffer = BasicBuffer<std::byte>;
using ConstBuffer = BasicBuffer<const std::byte>;

}  // namespace tenon::webnn
