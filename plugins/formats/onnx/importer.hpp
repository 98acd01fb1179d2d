// Builds the host's graph from an ONNX file.
#pragma once

#include "tenon/plugin/format.hpp"

namespace tenon::onnx {

/// Reads a ModelProto.
void import_model(const plugin::Import& file);
/// Reads a TensorProto, a SequenceProto or an OptionalProto.
void import_value(const plugin::Import& file);

}  // namespace tenon::onnx
