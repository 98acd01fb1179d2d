// The webnn backend: it hands whole partitions to a vendor's runtime, through a driver.
#include <fmt/core.h>

#include "support/exit_guard.hpp"
#include "tenon/plugin.hpp"
#include "webnn/loader.hpp"
#include "webnn/program.hpp"
#include "webnn/translation.hpp"

namespace tenon::delegate {
namespace {

DeviceRequest request_from(const plugin::Settings& settings) {
  DeviceRequest request;
  if (const std::string type = settings.text("device_type"); type != "cpu") {
    request.kind = type == "gpu" ? TENON_DEVICE_GPU : TENON_DEVICE_NPU;
  }
  if (const std::string power = settings.text("power_preference"); power != "default") {
    request.power_preference =
        power == "low-power" ? PowerPreference::kLowPower : PowerPreference::kHighPerformance;
  }
  request.precision = settings.text("precision") == "fp16" ? DType::kFloat16 : DType::kFloat32;
  return request;
}

class WebnnBackend : public plugin::Backend {
 public:
  static constexpr const char* kName = "webnn";
  /// Starting it loads the vendor's libraries.
  static constexpr int32_t kPriority = -1;
  static constexpr bool kFixedShapes = true;

  static std::vector<plugin::Option> options() {
    return {
        {"device_type", TENON_OPTION_CHOICE, "cpu", "the kind of device", "cpu|gpu|npu"},
        {"power_preference", TENON_OPTION_CHOICE, "default", "speed or a long battery life",
         "default|high-performance|low-power"},
        {"precision", TENON_OPTION_CHOICE, "fp32", "fp16 lets the device compute in float16",
         "fp32|fp16"},
        {"driver", TENON_OPTION_TEXT, "openvino", "a driver's name, or its absolute path"},
        {"cache", TENON_OPTION_CHOICE, "auto", "whether compiled graphs are kept on disk",
         "auto|always|never"},
    };
  }

  WebnnBackend(plugin::Context context, const plugin::Settings& settings)
      : context_(context),
        request_(request_from(settings)),
        weights_(context),
        driver_(open_driver(settings.text("driver"), request_)) {
    const DeviceInfo device = driver_->device();
    if (bits_of(device.precision) < bits_of(request_.precision)) {
      throw Error(TENON_ERROR_UNAVAILABLE,
                  fmt::format("{} computes in {}; webnn.precision = fp16 allows that", device.name,
                              name_of(device.precision)));
    }
    const std::string cache = settings.text("cache");
    uses_cache_ = cache == "always" || (cache == "auto" && device.compiles_slowly);
  }

  std::vector<plugin::Device> devices() const override {
    const DeviceInfo device = driver_->device();
    return {{std::string(device.name), request_.kind, device.precision}};
  }

  plugin::Refusal claim(plugin::Node node) const override {
    try {
      Translation rehearsal(*driver_, nullptr);
      rehearsal.add_node(node);
      for (size_t output = 0; output < node.output_count(); ++output) {
        if (node.output(output)) {
          rehearsal.add_output(node.output(output));
        }
      }
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<plugin::Program> compile(const plugin::Partition& partition) override {
    return compile_partition(partition, *driver_, weights_, graphs_, context_, uses_cache_);
  }

  void trim() override {
    graphs_.trim();
    weights_.sweep();
  }

 private:
  plugin::Context context_;
  DeviceRequest request_;
  WeightPool weights_;
  std::unique_ptr<Driver> driver_;
  LiveGraphs graphs_;
  bool uses_cache_ = false;
};

}  // namespace
}  // namespace tenon::delegate

const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host) {
  using namespace tenon;
  return ExitGuard::around(plugin::describe<delegate::WebnnBackend>(host, TENON_WEBNN_VERSION));
}
