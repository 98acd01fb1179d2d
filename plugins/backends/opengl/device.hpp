// The kernel library's device interface, on OpenGL.
#pragma once

#include <optional>

#include "gpu/pipeline_cache.hpp"
#include "opengl/adapters.hpp"

namespace tenon::opengl {

class Device : public gpu::Device {
 public:
  Device(plugin::Context host, const plugin::Settings& settings);
  /// `native` is a tenon_opengl_context.
  Device(plugin::Context host, const plugin::Settings& settings, plugin::Native native);

  const Adapters& adapters() const { return adapters_; }
  Context& context() const { return adapters_.context(); }

  const gpu::Limits& limits() const override;
  std::shared_ptr<gpu::Buffer> allocate(uint64_t bytes) override;
  std::vector<const gpu::Pipeline*> build(std::span<const gpu::Shader> shaders) override;
  void trim() override { programs_.trim(); }
  std::unique_ptr<gpu::Queue> create_queue() override;

  std::shared_ptr<gpu::Buffer> allocate_staging(uint64_t bytes) override;
  std::shared_ptr<gpu::Buffer> import_buffer(plugin::Native native, TensorView shape) override;
  void export_buffer(const gpu::Buffer& buffer, plugin::Native native) override;

 private:
  struct Preferences {
    explicit Preferences(const plugin::Settings& settings);

    int64_t max_reduction;
    bool keeps_scratch;
  };

  void require_adopted() const;

  plugin::Context host_;
  Preferences preferences_;
  bool is_adopted_ = false;
  mutable Adapters adapters_;
  mutable std::mutex limits_mutex_;
  mutable std::optional<gpu::Limits> limits_;
  gpu::PipelineCache programs_;
  std::mutex linking_;
};

}  // namespace tenon::opengl
