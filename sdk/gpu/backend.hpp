// A whole backend, given a device. A GPU plugin adds its name, options and list of devices.
#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>

#include "gpu/device.hpp"
#include "tenon/plugin/backend.hpp"

namespace tenon::gpu {

class Backend : public plugin::InteropBackend {
 public:
  Backend(plugin::Context context, std::unique_ptr<Device> device)
      : context_(context), device_(std::move(device)) {}

  plugin::Refusal claim(plugin::Node node) const override;
  std::unique_ptr<plugin::Program> compile(const plugin::Partition& partition) override;
  std::unique_ptr<plugin::Stream> create_stream() override;
  void self_test() override;
  std::string identity() const override;
  void trim() override;

  void* allocate(uint64_t bytes) override;
  void release(void* buffer) noexcept override;
  void upload(plugin::Stream* stream, std::span<const std::byte> from, void* buffer,
              uint64_t offset) override;
  void download(plugin::Stream* stream, void* buffer, uint64_t offset,
                std::span<std::byte> to) override;

  tenon_fence flush(plugin::Stream& stream) override;
  void copy(plugin::Stream& stream, void* from, void* to, uint64_t bytes) override;
  plugin::Staging allocate_staging(uint64_t bytes) override;
  void* import_buffer(plugin::Native native, TensorView shape) override;
  void export_buffer(void* buffer, plugin::Native native) override;
  void synchronise(plugin::Stream& stream, plugin::Native native) override;

 protected:
  Device& device() const { return *device_; }
  /// By default the operating system's version, which suits a driver that is part of it.
  virtual std::string driver_version() const;

 private:
  /// Calls `transfer` with the stream's queue, or else with one that it then flushes.
  template <class Transfer>
  void on_queue(plugin::Stream* stream, Transfer transfer);

  plugin::Context context_;
  std::unique_ptr<Device> device_;
  /// Shared while pipelines are in use that no program holds yet.
  std::shared_mutex compiling_;
  std::mutex spare_mutex_;
  std::unique_ptr<Queue> spare_queue_;
};

}  // namespace tenon::gpu
