// Recognises QuantizeLinear and DequantizeLinear, and the groups that they form with other nodes.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cpu/engine/compiler.hpp"
#include "cpu/kernels/activation.hpp"
#include "cpu/kernels/quantise.hpp"

namespace tenon::cpu {

inline bool is_byte(Operand operand) {
  return operand.dtype() == DType::kUint8 || operand.dtype() == DType::kInt8;
}

/// Makes the operand's bytes unsigned.
inline uint8_t flip_of(Operand operand) {
  return operand.dtype() == DType::kInt8 ? kTopBit : 0;
}

/// The elements of a constant of bytes, int32 or float32. An absent one is a single 0.
template <class T>
std::vector<T> constant_values(Operand constant);

/// The same, with a single element repeated.
template <class T>
std::vector<T> for_each_channel(Operand constant, int64_t channels) {
  std::vector<T> values = constant_values<T>(constant);
  return values.size() == 1 ? std::vector(channels, values.front()) : values;
}

/// Whether it is absent, or a constant with one element or with one for each channel.
bool is_constant_list(Operand operand, int64_t channels = 1);

/// What the bytes of a whole tensor stand for.
struct Quantisation {
  Operand bytes;
  float scale;
  int32_t zero_point;

  /// Empty unless the parameters are single constants, and the scale is a positive float32.
  static std::optional<Quantisation> of(Operand bytes, Operand scale, Operand zero_point);
  /// Of a QuantizeLinear or DequantizeLinear between bytes and float32. Empty for any other node.
  static std::optional<Quantisation> of(Node node);

  /// Narrowed by the activation, if that is a clamp.
  Levels levels(const Activation& activation = {}) const;
  /// Reads the bytes as steps of this size.
  ByteTerm in_steps_of(float step) const;
};

/// The QuantizeLinear that alone reads the operand, if it has a Quantisation.
std::optional<Node> sole_quantiser(const Compiler& compiler, Operand operand);

/// A node, with the DequantizeLinear nodes that serve it alone.
struct QuantisedGroup {
  Node centre;
  std::array<std::optional<Node>, 3> dequantisers;  // by input

  static QuantisedGroup around(const Compiler& compiler, Node centre);

  std::optional<Quantisation> input(size_t index) const {
    return dequantisers[index] ? Quantisation::of(*dequantisers[index]) : std::nullopt;
  }
  /// Makes them part of the kernel that is being compiled for `first`.
  void absorb(Compiler& compiler, Node first) const;
};

/// Takes a group that has a kernel of its own.
Refusal claim_quantised_group(const plugin::Partition& partition);

}  // namespace tenon::cpu
