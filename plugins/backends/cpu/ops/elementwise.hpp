#pragma once

#include "cpu/engine/operator.hpp"

namespace tenon::cpu {

/// An elementwise node, together with the run of such nodes that follows it.
Kernel compile_elementwise(Compiler& compiler, Node node);

}  // namespace tenon::cpu
