// A stand-in for a vendor's driver: an accelerator that runs flat lists of instructions on tensors
// of fixed sizes. It rounds floats to 16 bits, and multiplies 8-bit integers exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "tenon/numeric.hpp"

namespace npu {

enum class Opcode : int64_t { kAdd, kMultiply, kRelu, kProduct, kIntegerProduct };

/// A tensor, by its place in the table that `execute` is given.
struct Reference {
  int64_t tensor = 0;
  int64_t count = 0;
  // Of integers, which stand for (value - zero_point) * scale.
  int64_t is_signed = 0;
  int64_t zero_point = 0;
  double scale = 1;
};

/// Plain bytes, so that a list of them can be stored.
struct Instruction {
  Opcode opcode = Opcode::kAdd;
  Reference result;
  Reference left;
  Reference right;
  /// Of a product's right matrix.
  int64_t columns = 1;
};

inline float to_half(float value) {
  const tenon::SmallFloat& half = tenon::small_float(tenon::DType::kFloat16);
  return static_cast<float>(half.decode(half.encode(value, false)));
}

class Engine {
 public:
  explicit Engine(std::span<std::byte* const> tensors) : tensors_(tensors) {}

  void execute(const Instruction& instruction) const {
    const Reference& result = instruction.result;
    for (int64_t index = 0; index < result.count; ++index) {
      if (instruction.opcode == Opcode::kIntegerProduct) {
        tensors_[result.tensor][index] = integer_product(instruction, index);
      } else {
        reinterpret_cast<float*>(tensors_[result.tensor])[index] =
            to_half(real(instruction, index));
      }
    }
  }

 private:
  /// A shorter tensor repeats.
  float half_at(const Reference& from, int64_t index) const {
    return to_half(reinterpret_cast<const float*>(tensors_[from.tensor])[index % from.count]);
  }

  int64_t integer_at(const Reference& from, int64_t index) const {
    const std::byte stored = tensors_[from.tensor][index];
    return (from.is_signed != 0 ? std::to_integer<int8_t>(stored) : std::to_integer<int>(stored)) -
           from.zero_point;
  }

  template <class Sum>
  Sum dot(const Instruction& product, int64_t index,
          Sum (Engine::*element)(const Reference&, int64_t) const) const {
    const int64_t columns = product.columns;
    const int64_t depth = product.right.count / columns;
    Sum sum = 0;
    for (int64_t inner = 0; inner < depth; ++inner) {
      sum += (this->*element)(product.left, index / columns * depth + inner) *
             (this->*element)(product.right, inner * columns + index % columns);
    }
    return sum;
  }

  float real(const Instruction& instruction, int64_t index) const {
    switch (instruction.opcode) {
      case Opcode::kAdd:
        return half_at(instruction.left, index) + half_at(instruction.right, index);
      case Opcode::kMultiply:
        return half_at(instruction.left, index) * half_at(instruction.right, index);
      case Opcode::kRelu:
        return std::max(half_at(instruction.left, index), 0.0F);
      default:
        return dot(instruction, index, &Engine::half_at);
    }
  }

  std::byte integer_product(const Instruction& product, int64_t index) const {
    const Reference& result = product.result;
    const double scale = product.left.scale * product.right.scale / result.scale;
    const double exact = static_cast<double>(dot(product, index, &Engine::integer_at)) * scale;
    const double lowest = result.is_signed != 0 ? -128 : 0;
    const double level = std::nearbyint(exact) + static_cast<double>(result.zero_point);
    return static_cast<std::byte>(static_cast<int>(std::clamp(level, lowest, lowest + 255)));
  }

  std::span<std::byte* const> tensors_;
};

}  // namespace npu
