// A logical device and its one hardware queue, which all sessions share.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>

#include "tenon/vulkan.h"
#include "vulkan/instance.hpp"

namespace tenon::vulkan {

struct Semaphores {
  std::vector<VkSemaphore> handles;
  std::vector<uint64_t> values;  // 0 for a binary one
  std::vector<VkPipelineStageFlags> stages;
};

class Connection {
 public:
  Connection(Instance& instance, const Adapter& adapter);
  Connection(Instance& instance, const Adapter& adapter, const SharedDevice& shared);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Waits for the work on every device but the application's.
  static void finish_all();

  Instance& instance() const { return instance_; }
  const Api& api() const { return instance_.api(); }
  const Adapter& adapter() const { return adapter_; }
  VkDevice device() const { return device_.get(); }
  /// Whether the device is the application's.
  bool is_shared() const { return shared_.has_value(); }
  void require_shared() const;
  bool has_timeline_semaphores() const { return has_timeline_semaphores_; }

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
  void begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage) const;
  /// Makes later kernels and copies wait for earlier ones.
  void barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
               VkPipelineStageFlags after) const;
  void submit(const Semaphores& waits, std::span<const VkCommandBuffer> commands,
              const Semaphores& signals, VkFence fence);

  /// `check`, for the calls that can find the device lost.
  void check_work(VkResult result, const char* action);
  void throw_if_lost() const;

 private:
  Instance& instance_;
  const Adapter& adapter_;
  Owned<VkDevice> device_;
  std::mutex queue_mutex_;
  VkQueue queue_ = nullptr;
  std::atomic<bool> is_lost_ = false;
  std::optional<tenon_vulkan_device> shared_;
  bool has_timeline_semaphores_ = false;
};

}  // namespace tenon::vulkan
