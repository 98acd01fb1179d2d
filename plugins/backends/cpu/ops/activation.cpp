#include "cpu/ops/activation.hpp"

namespace tenon::cpu {
namespace {

std::optional<float> clip_bound(Operand bound, float absent) {
  if (!bound) {
    return absent;
  }
  if (!bound.is_constant()) {
    return std::nullopt;
  }
  const OpenConstant constant(bound);
  return constant.size() == 1 ? std::optional(constant.elements<float>().front()) : std::nullopt;
}

}  // namespace

std::optional<Activation> activation_of(Node node) {
  using enum Activation::Kind;
  if (!node.input(0) || node.input(0).dtype() != DType::kFloat32) {
    return std::nullopt;
  }
  if (node.is("Relu")) {
    return Activation{kClamp, 0, kInfinity};
  }
  if (node.is("Clip")) {
    const std::optional<float> low = clip_bound(node.input(1), -kInfinity);
    const std::optional<float> high = clip_bound(node.input(2), kInfinity);
    return low && high ? std::optional(Activation{kClamp, *low, *high}) : std::nullopt;
  }
  if (node.is("LeakyRelu")) {
    return Activation{kLeakyRelu, node.real("alpha")};
  }
  if (node.is("Sigmoid")) {
    return Activation{kSigmoid};
  }
  if (node.is("Tanh")) {
    return Activation{kTanh};
  }
  if (node.is("Gelu")) {
    return Activation{node.text("approximate") == "tanh" ? kGeluTanh : kGelu};
  }
  if (node.is("Swish")) {
    return Activation{kSwish, node.real("alpha")};
  }
  if (node.is("HardSigmoid")) {
    return Activation{kHardSigmoid, node.real("alpha"), node.real("beta")};
  }
  if (node.is("HardSwish")) {
    return Activation{kHardSwish};
  }
  return std::nullopt;
}

}  // namespace tenon::cpu
