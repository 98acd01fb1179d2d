// Recognises the nodes that are activations.
#pragma once

#include <optional>

#include "cpu/engine/operator.hpp"
#include "cpu/kernels/activation.hpp"

namespace tenon::cpu {

/// What the node does to its first input, if that is float32 and all else about it is constant.
std::optional<Activation> activation_of(Node node);

}  // namespace tenon::cpu
