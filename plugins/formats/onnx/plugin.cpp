#include "tenon/plugin.hpp"

#include "importer.hpp"
#include "proto.hpp"

namespace tenon::onnx {
namespace {

struct OnnxFormat {
  static constexpr const char* kName = "onnx";
  static constexpr const char* kExtensions = "onnx|pb";

  static bool recognise(Bytes bytes) noexcept { return starts_like_model(bytes); }

  static void import_graph(const plugin::Import& file) {
    if (file.value_kind() == TENON_KIND_NONE) {
      import_model(file);
    } else {
      import_value(file);
    }
  }
};

}  // namespace
}  // namespace tenon::onnx

TENON_PLUGIN("1.0", tenon::onnx::OnnxFormat)
