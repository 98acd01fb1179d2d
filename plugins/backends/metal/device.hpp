// The kernel library's device, on one of a driver's GPUs.
#pragma once

#include "gpu/pipeline_cache.hpp"
#include "metal/driver.hpp"

namespace tenon::metal {

class Device : public gpu::Device {
 public:
  /// `wanted` is the value of the `device` option.
  Device(plugin::Context context, driver::Gpus gpus, const std::string& wanted);

  const std::vector<plugin::Device>& describe_all() const { return descriptions_; }

  const gpu::Limits& limits() const override { return limits_; }
  std::shared_ptr<gpu::Buffer> allocate(uint64_t bytes) override;
  std::vector<const gpu::Pipeline*> build(std::span<const gpu::Shader> shaders) override;
  void trim() override { pipelines_.trim(); }
  std::unique_ptr<gpu::Queue> create_queue() override;

 private:
  plugin::Context context_;
  std::vector<plugin::Device> descriptions_;
  std::unique_ptr<driver::Gpu> gpu_;
  gpu::Limits limits_;
  gpu::PipelineCache pipelines_;
};

}  // namespace tenon::metal
