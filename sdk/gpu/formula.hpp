// The elementwise operators as GLSL, and chains of them as one function.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gpu/compiler.hpp"

namespace tenon::gpu {

std::vector<std::string_view> elementwise_operators();
/// Declines any node that is not elementwise.
Refusal claim_elementwise(Node node);

/// Nodes of which each reads the result of the one before.
class Chain {
 public:
  /// Makes the operand the next argument, if it is not one already.
  void add_argument(Operand operand);
  /// The inputs of a node that would become new arguments.
  std::vector<Operand> new_arguments(Node node) const;
  void append(Compiler& compiler, Node node);

  const std::vector<Operand>& arguments() const { return arguments_; }
  /// Gives the kernel a function `chain` from the arguments' values to the cell of the last result.
  void add_to(KernelSpec& spec) const;

 private:
  std::string value_of(Compiler& compiler, Node node, Operand operand);

  std::vector<Operand> arguments_;
  std::vector<Operand> results_;
  std::vector<DType> types_;
  std::string statements_;
};

}  // namespace tenon::gpu
