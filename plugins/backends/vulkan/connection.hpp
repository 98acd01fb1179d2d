// A logical device and its one hardware queue, which all sessions share.
#pragma once

#include <mutex>
#include <span>

#include "vulkan/instance.hpp"

namespace tenon::vulkan {

class Connection {
 public:
  Connection(Instance& instance, const Adapter& adapter);

  Instance& instance() const { return instance_; }
  const Api& api() const { return instance_.api(); }
  const Adapter& adapter() const { return adapter_; }
  VkDevice device() const { return device_.get(); }

  /// Makes an object with a pair of functions such as vkCreateFence and vkDestroyFence.
  template <class Info, class Handle>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*,
                                                 const VkAllocationCallbacks*, Handle*),
                       void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const std::type_identity_t<Info>& info, const char* action) const {
    Handle handle = nullptr;
    check(make(device(), &info, nullptr, &handle), action);
    return {handle, [destroy, owner = device()](Handle old) { destroy(owner, old, nullptr); }};
  }

  Owned<VkCommandPool> create_command_pool() const;
  /// It is freed with its pool.
  VkCommandBuffer allocate_commands(VkCommandPool pool) const;
  /// Starts to record commands that follow all work submitted before them.
  void begin(VkCommandBuffer commands) const;
  /// Makes later kernels and copies wait for earlier ones.
  void barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
               VkPipelineStageFlags after) const;
  /// `fence` may be null.
  void submit(std::span<const VkCommandBuffer> commands, VkFence fence);

 private:
  Instance& instance_;
  const Adapter& adapter_;
  Owned<VkDevice> device_;
  std::mutex queue_mutex_;
  VkQueue queue_ = nullptr;
};

}  // namespace tenon::vulkan
