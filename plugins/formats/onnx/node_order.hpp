// ONNX asks for nodes in an order that can be run, but graph editors do not always keep to it.
#pragma once

#include <vector>

#include "proto.hpp"

namespace tenon::onnx {

/// The file's order, with producers moved ahead of their readers. Throws for a cycle.
std::vector<const NodeProto*> in_running_order(const std::vector<NodeProto>& nodes);

}  // namespace tenon::onnx
