#include "tenon/plugin.hpp"

#include "shader_node.hpp"
#include "webdnn.hpp"

namespace tenon::webdnn {
namespace {

[[noreturn]] void refuse_backend(const char* name, const char* code) {
  throw Error(TENON_ERROR_UNSUPPORTED,
              fmt::format("this is a descriptor for WebDNN's {} backend, whose kernels are {}, "
                          "which Tenon does not run; convert the model with the fallback backend "
                          "too, for a graph_fallback.json",
                          name, code));
}

bool has_metal_kernels(const Field& descriptor) {
  const std::vector<Field> steps = descriptor["exec_infos"].items();
  return !steps.empty() && steps.front().has("threadgroups_per_grid");
}

struct WebDnnFormat {
  static constexpr const char* kName = "webdnn";
  static constexpr const char* kExtensions = "";
  // Of the three for WebGL, WebDNN itself runs the first. The last two are here to be refused.
  static constexpr const char* kIndexFiles =
      "graph_fallback.json|graph_webgl_4096.json|graph_webgl_8192.json|graph_webgl_16384.json|"
      "graph_webgpu.json|graph_webassembly.json";

  static std::vector<plugin::Option> options() { return {kAllowShaders}; }

  static bool recognise(Bytes bytes) noexcept {
    const std::string_view text = text_of(bytes);
    const size_t start = text.find_first_not_of(" \t\r\n");
    return start != std::string_view::npos && text[start] == '{' &&
           text.find("\"weight_encoding\"") != std::string_view::npos &&
           text.find("\"memory_layout\"") != std::string_view::npos;
  }

  static void import_graph(const plugin::Import& file) {
    if (file.value_kind() != TENON_KIND_NONE) {
      invalid("a WebDNN descriptor holds a model, not a value");
    }
    Limits limits(file);
    const json::value parsed = parse_document(text_of(file.bytes()), limits);
    const Field descriptor(parsed);
    if (descriptor.has("unresolved_value_lists")) {
      refuse_backend("webassembly", "compiled WebAssembly");
    }
    if (has_metal_kernels(descriptor)) {
      refuse_backend("webgpu", "Metal source");
    }
    if (!descriptor.has("shader_sources")) {
      return lift_fallback(descriptor, file, limits);
    }
    if (!file.settings().flag(kAllowShaders.key)) {
      throw Error(TENON_ERROR_UNSUPPORTED,
                  "this is a descriptor for WebDNN's webgl backend, and running its shaders runs "
                  "code from the model; if you trust that, set webdnn.allow_shaders = true and "
                  "choose the opengl backend");
    }
    read_webgl(descriptor, file, limits);
  }
};

struct ShaderOperator {
  static constexpr const char* kDomain = kShaderDomain;
  static constexpr const char* kName = kShaderOp;
  static constexpr const char* kBackend = "opengl";

  static plugin::Signature signature() {
    return {.inputs = 0,
            .optional_inputs = kMostTextures,
            .attributes = {{ShaderNode::kSource, "", /*required=*/true},
                           {ShaderNode::kTextures, plugin::Dims(), /*required=*/true},
                           {ShaderNode::kUniforms, ""},
                           {ShaderNode::kValues, std::vector<float>()}}};
  }

  static std::vector<DType> output_types(plugin::Node /*node*/) { return {DType::kFloat32}; }
  static std::vector<plugin::Dims> output_shapes(plugin::Node node) {
    return {{ShaderNode(node).output.size()}};
  }
};

}  // namespace
}  // namespace tenon::webdnn

TENON_PLUGIN("1.0", tenon::webdnn::WebDnnFormat, tenon::webdnn::ShaderOperator)
