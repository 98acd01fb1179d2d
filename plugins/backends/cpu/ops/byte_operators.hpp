// Add, Mul and MaxPool between DequantizeLinear and QuantizeLinear, from bytes to bytes.
#pragma once

#include "cpu/ops/quantisation.hpp"

namespace tenon::cpu {

bool is_byte_pair(const QuantisedGroup& group);
bool is_byte_pool(const QuantisedGroup& group);

/// An Add or Mul of two quantised tensors, perhaps a clamp, and a QuantizeLinear.
class QuantisedPair {
 public:
  static std::optional<QuantisedPair> match(const Compiler& compiler, const QuantisedGroup& group);

  void absorb(Compiler& compiler, Node first) const;

  Operand input(size_t index) const { return group_.dequantisers[index]->input(0); }
  Operand output() const { return quantiser_.output(); }
  const BytePair& rule() const { return rule_; }

 private:
  QuantisedPair(const QuantisedGroup& group, std::optional<Node> clamp, Node quantiser);

  QuantisedGroup group_;
  std::optional<Node> clamp_;
  Node quantiser_;
  BytePair rule_;
};

/// Null, with nothing absorbed, unless the group is one of the above and its result is quantised.
Kernel compile_byte_group(Compiler& compiler, const QuantisedGroup& group, Node first);

}  // namespace tenon::cpu
