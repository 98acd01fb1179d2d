// The kernel library of sdk/gpu on a Metal driver. A plugin adds a name and the driver's GPUs.
#pragma once

#include "gpu/backend.hpp"
#include "metal/device.hpp"

namespace tenon::metal {

class Backend : public gpu::Backend {
 public:
  static std::vector<plugin::Option> options() {
    return {{"device", TENON_OPTION_TEXT, "auto",
             "auto, a kind (discrete, integrated), an index, or part of a name"}};
  }

  Backend(plugin::Context context, const plugin::Settings& settings, driver::Gpus gpus)
      : gpu::Backend(context,
                     std::make_unique<Device>(context, std::move(gpus), settings.text("device"))) {}

  std::vector<plugin::Device> devices() const override {
    return static_cast<const Device&>(device()).describe_all();
  }
};

}  // namespace tenon::metal
