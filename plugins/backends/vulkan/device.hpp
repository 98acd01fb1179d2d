// The kernel library's device interface, on Vulkan.
#pragma once

#include <mutex>

#include "gpu/pipeline_cache.hpp"
#include "vulkan/pipeline.hpp"

namespace tenon::vulkan {

class Device : public gpu::Device {
 public:
  Device(plugin::Context context, const plugin::Settings& settings);
  Device(plugin::Context context, const plugin::Settings& settings, const SharedDevice& shared);

  std::vector<plugin::Device> describe_all() const;
  std::string driver_version() const;

  const gpu::Limits& limits() const override { return adapter_.limits; }
  std::shared_ptr<gpu::Buffer> allocate(uint64_t bytes) override;
  std::vector<const gpu::Pipeline*> build(std::span<const gpu::Shader> shaders) override;
  void trim() override { pipelines_.trim(); }
  std::unique_ptr<gpu::Queue> create_queue() override;
  std::shared_ptr<gpu::Buffer> allocate_staging(uint64_t bytes) override;
  std::shared_ptr<gpu::Buffer> import_buffer(plugin::Native native, TensorView shape) override;
  void export_buffer(const gpu::Buffer& buffer, plugin::Native native) override;

 private:
  /// Throws once the device is lost, so that models loaded later go to the next backend.
  Connection& connection();

  plugin::Context context_;
  Precision precision_;
  Instance instance_;
  const Adapter& adapter_;
  std::mutex connection_mutex_;
  std::unique_ptr<Connection> connection_;
  gpu::PipelineCache pipelines_;
};

}  // namespace tenon::vulkan
