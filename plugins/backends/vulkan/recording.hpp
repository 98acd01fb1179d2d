// A list of dispatches as command buffers, with a barrier wherever there is a hazard.
#pragma once

#include "vulkan/connection.hpp"

namespace tenon::vulkan {

class Recording : public gpu::Recording {
 public:
  Recording(const Connection& connection, gpu::Queue& queue,
            std::span<const gpu::Dispatch> dispatches, bool timed);
  ~Recording() override;

  std::vector<gpu::Interval> timings() const override;

  /// One for each submission; at least one.
  const std::vector<VkCommandBuffer>& pieces() const { return pieces_; }
  const std::vector<std::weak_ptr<gpu::Buffer>>& buffers() const { return buffers_; }

  /// Follows its latest submission.
  tenon_fence last_use = 0;

 private:
  void create_pools(std::span<const gpu::Dispatch> dispatches, bool timed);
  void remember_buffers(std::span<const gpu::Dispatch> dispatches);
  void record_piece(std::span<const gpu::Dispatch> dispatches, uint32_t first_index);
  void record_dispatch(VkCommandBuffer commands, const gpu::Dispatch& dispatch);

  const Connection& connection_;
  gpu::Queue& queue_;
  uint32_t timestamp_count_ = 0;
  Owned<VkQueryPool> timestamps_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkCommandPool> commands_;
  std::vector<VkCommandBuffer> pieces_;
  std::vector<std::weak_ptr<gpu::Buffer>> buffers_;
};

}  // namespace tenon::vulkan
