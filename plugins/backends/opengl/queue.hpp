// One session's share of the context's single stream of commands: its fences and staging memory.
#pragma once

#include <vector>

#include "opengl/buffer.hpp"

namespace tenon::opengl {

class Queue : public gpu::Queue {
 public:
  Queue(Context& context, const gpu::Limits& limits) : context_(context), limits_(limits) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  void upload(std::span<const std::byte> from, gpu::Buffer& to, uint64_t offset) override;
  void download(gpu::Buffer& from, uint64_t offset, std::span<std::byte> to) override;
  void copy(gpu::Buffer& from, gpu::Buffer& to, uint64_t bytes) override;
  void refresh(gpu::Buffer& buffer) override;
  void publish(gpu::Buffer& buffer) override;
  void synchronise(plugin::Native sync) override;

  std::unique_ptr<gpu::Recording> record(std::span<const gpu::Dispatch> dispatches,
                                         bool timed) override;
  tenon_fence submit(gpu::Recording& recording) override;

  tenon_fence flush() override;
  void wait(tenon_fence fence) override;
  void finish() override;

 private:
  bool has_staging() const { return context_.driver().gl.BufferStorage != nullptr; }
  /// Returns an offset in `uploads_`.
  uint64_t reserve_upload(uint64_t bytes);
  void enqueue_copy(Address from, Address to, uint64_t bytes);
  void download_by_mapping(Address from, std::span<std::byte> to);
  void add_fence(const Gl& gl);
  void limit_lead();
  tenon_fence last_fence() const { return completed_ + running_.size(); }

  Context& context_;
  const gpu::Limits& limits_;
  std::vector<GLsync> running_;
  tenon_fence completed_ = 0;
  /// Whether any work follows the last fence.
  bool is_open_ = false;
  std::unique_ptr<Buffer> uploads_;
  uint64_t uploads_used_ = 0;
  std::unique_ptr<Buffer> downloads_;
};

}  // namespace tenon::opengl
