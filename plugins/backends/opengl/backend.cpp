// The opengl backend: the kernel library of sdk/gpu as compute shaders of OpenGL or OpenGL ES.
#include "gpu/backend.hpp"

#include "opengl/device.hpp"
#include "support/exit_guard.hpp"
#include "tenon/plugin.hpp"
#include "webdnn/shader_node.hpp"

namespace tenon::opengl {
namespace {

class OpenGlBackend : public gpu::Backend {
 public:
  static constexpr const char* kName = "opengl";
  static constexpr int32_t kPriority = 150;
  static constexpr bool kSecondChoice = true;

  static std::vector<plugin::Option> options() {
    return {{"device", TENON_OPTION_TEXT, "auto",
             "auto, a kind (gpu, software), an index, or part of a name"},
            {"context", TENON_OPTION_CHOICE, "auto",
             "gl is OpenGL 4.3, gles is OpenGL ES 3.1, and auto tries both in that order",
             "auto|gl|gles"},
            {"buffer_cache", TENON_OPTION_CHOICE, "full",
             "weights_only frees the memory of intermediate tensors after each run",
             "full|weights_only"},
            {"max_reduction", TENON_OPTION_COUNT, "0",
             "the longest reduction that one dispatch does, for drivers with a watchdog; 0 for no "
             "limit"},
            // The importer's key, since a package or an ONNX file can hold its operator too.
            webdnn::kAllowShaders};
  }

  OpenGlBackend(plugin::Context host, const plugin::Settings& settings)
      : gpu::Backend(host, std::make_unique<Device>(host, settings)),
        allows_shaders_(settings.flag(webdnn::kAllowShaders.key)) {}
  OpenGlBackend(plugin::Context host, const plugin::Settings& settings, plugin::Native context)
      : gpu::Backend(host, std::make_unique<Device>(host, settings, context)),
        allows_shaders_(settings.flag(webdnn::kAllowShaders.key)) {}

  plugin::Refusal claim(plugin::Node node) const override {
    if (node.domain() == webdnn::kShaderDomain && !allows_shaders_) {
      return "it would run code from the model, which needs webdnn.allow_shaders = true";
    }
    return gpu::Backend::claim(node);
  }

  std::vector<plugin::Device> devices() const override { return adapters().describe_all(); }
  std::string identity() const override { return adapters().identity(); }

 private:
  const Adapters& adapters() const { return static_cast<const Device&>(device()).adapters(); }

  bool allows_shaders_;
};

}  // namespace
}  // namespace tenon::opengl

const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host) {
  using namespace tenon;
  return ExitGuard::around(plugin::describe<opengl::OpenGlBackend>(host, TENON_OPENGL_VERSION));
}
