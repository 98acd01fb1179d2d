// Turns standard operators of any opset into the newest form, which is the only one the host knows.
#pragma once

#include <limits>

#include "emitter.hpp"

namespace tenon::onnx {

/// Stands for any opset after the last one that changed a meaning.
inline constexpr int64_t kNewestOpset = std::numeric_limits<int64_t>::max() - 1;

/// The version of the standard domain.
int64_t standard_opset(const Opsets& opsets, int64_t otherwise);

/// Adds the nodes that mean what `operation` did in `opset`, and returns its outputs.
Ids emit_upgraded(Operation operation, int64_t opset, const Emitter& out);

/// For a node that uses something unsupported, adds one under a name that carries the reason, so
/// that the host lists it with the unknown operators. Any other error is thrown, naming the node.
Ids refuse(const Operation& operation, const Error& error, const Emitter& out);

}  // namespace tenon::onnx
