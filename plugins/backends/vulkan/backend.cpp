// The vulkan backend: the kernel library of sdk/gpu on a Vulkan device.
#include "gpu/backend.hpp"

#include "support/exit_guard.hpp"
#include "tenon/plugin.hpp"
#include "vulkan/device.hpp"

namespace tenon::vulkan {
namespace {

class VulkanBackend : public gpu::Backend {
 public:
  static constexpr const char* kName = "vulkan";
  static constexpr int32_t kPriority = 200;

  static std::vector<plugin::Option> options() {
    return {{"device", TENON_OPTION_TEXT, "auto",
             "auto, a kind (gpu, discrete, integrated, virtual, software), an index, or part of a "
             "name"},
            {"precision", TENON_OPTION_CHOICE, "fp32",
             "fp16 rounds the terms of products, convolutions and attention, and stores them so",
             "fp32|fp16"},
            {"matrices", TENON_OPTION_CHOICE, "coopmat2",
             "the best form of cooperative matrices that fp16 may use", "coopmat2|khr|nv|none"},
            {"lanes", TENON_OPTION_BOOL, "true",
             "fill and read matrices lane by lane, if a probe finds their layout to be NVIDIA's"},
            {"shaderc", TENON_OPTION_TEXT, "auto",
             "auto, built-in, or a shared shaderc library; KHR and coopmat2 need a recent one"},
            {"validation", TENON_OPTION_BOOL, "false",
             "run under Khronos's validation layer, and fail on anything that it reports"}};
  }

  VulkanBackend(plugin::Context context, const plugin::Settings& settings)
      : gpu::Backend(context, std::make_unique<Device>(context, settings)) {}
  VulkanBackend(plugin::Context context, const plugin::Settings& settings, plugin::Native device)
      : gpu::Backend(context, std::make_unique<Device>(context, settings, SharedDevice(device))) {}

  std::vector<plugin::Device> devices() const override {
    return static_cast<const Device&>(device()).describe_all();
  }

  std::string driver_version() const override {
    return static_cast<const Device&>(device()).driver_version();
  }
};

}  // namespace
}  // namespace tenon::vulkan

const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host) {
  using namespace tenon;
  return ExitGuard::around(plugin::describe<vulkan::VulkanBackend>(host, TENON_VULKAN_VERSION),
                           vulkan::Connection::finish_all);
}
