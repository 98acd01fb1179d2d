#include "vulkan/connection.hpp"

#include <set>

#include "vulkan/demand.hpp"

namespace tenon::vulkan {
namespace {

VkAccessFlags accesses_of(VkPipelineStageFlags stages) {
  VkAccessFlags accesses = 0;
  if ((stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0) {
    accesses |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  }
  if ((stages & VK_PIPELINE_STAGE_TRANSFER_BIT) != 0) {
    accesses |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  }
  if ((stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT) != 0) {
    accesses |= VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  }
  if ((stages & VK_PIPELINE_STAGE_HOST_BIT) != 0) {
    accesses |= VK_ACCESS_HOST_READ_BIT;
  }
  return accesses;
}

struct OwnConnections {
  std::mutex mutex;
  std::set<Connection*> all;
};

OwnConnections& own_connections() {
  static auto* const connections = new OwnConnections();  // never freed: it serves at exit
  return *connections;
}

}  // namespace

Connection::Connection(Instance& instance, const Adapter& adapter)
    : instance_(instance), adapter_(adapter) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const FeatureChain features(adapter.limits);
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = features.first(),
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(adapter.extensions.size()),
      .ppEnabledExtensionNames = adapter.extensions.data()};
  VkDevice device = nullptr;
  check(api().vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the device");
  device_ = {device, [this](VkDevice old) { api().vkDestroyDevice(old, nullptr); }};
  api().vkGetDeviceQueue(device, adapter.queue_family, 0, &queue_);

  const std::lock_guard lock(own_connections().mutex);
  own_connections().all.insert(this);
}

Connection::Connection(Instance& instance, const Adapter& adapter, const SharedDevice& shared)
    : instance_(instance),
      adapter_(adapter),
      device_(shared.handles().device, [](VkDevice /*borrowed*/) {}),
      queue_(shared.handles().queue),
      shared_(shared.handles()),
      has_timeline_semaphores_(shared.enables_timeline_semaphores()) {}

Connection::~Connection() {
  if (!is_shared()) {
    const std::lock_guard lock(own_connections().mutex);
    own_connections().all.erase(this);
  }
}

void Connection::finish_all() {
  const std::lock_guard lock(own_connections().mutex);
  for (Connection* connection : own_connections().all) {
    const std::lock_guard queue_lock(connection->queue_mutex_);
    connection->api().vkQueueWaitIdle(connection->queue_);
  }
}

void Connection::require_shared() const {
  demand(is_shared(),
         "the backend has a device of its own; to share objects with it, create the runtime with "
         "yours (tenon_options_set_device)");
}

Owned<VkCommandPool> Connection::create_command_pool() const {
  return create(api().vkCreateCommandPool, api().vkDestroyCommandPool,
                {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                 .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                 .queueFamilyIndex = adapter_.queue_family},
                "create a command pool");
}

VkCommandBuffer Connection::allocate_commands(VkCommandPool pool) const {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool,
                                         .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                         .commandBufferCount = 1};
  VkCommandBuffer commands = nullptr;
  check(api().vkAllocateCommandBuffers(device(), &info, &commands), "allocate a command buffer");
  return commands;
}

void Connection::begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage) const {
  constexpr VkPipelineStageFlags kWork =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage};
  check(api().vkBeginCommandBuffer(commands, &info), "record commands");
  barrier(commands, is_shared() ? VkPipelineStageFlags{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT} : kWork,
          kWork);
}

void Connection::barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                         VkPipelineStageFlags after) const {
  constexpr VkAccessFlags kWrites =
      VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = accesses_of(before) & kWrites,
                               .dstAccessMask = accesses_of(after)};
  api().vkCmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Connection::submit(const Semaphores& waits, std::span<const VkCommandBuffer> commands,
                        const Semaphores& signals, VkFence fence) {
  const VkTimelineSemaphoreSubmitInfo values{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .waitSemaphoreValueCount = static_cast<uint32_t>(waits.values.size()),
      .pWaitSemaphoreValues = waits.values.data(),
      .signalSemaphoreValueCount = static_cast<uint32_t>(signals.values.size()),
      .pSignalSemaphoreValues = signals.values.data()};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = has_timeline_semaphores_ ? &values : nullptr,
                          .waitSemaphoreCount = values.waitSemaphoreValueCount,
                          .pWaitSemaphores = waits.handles.data(),
                          .pWaitDstStageMask = waits.stages.data(),
                          .commandBufferCount = static_cast<uint32_t>(commands.size()),
                          .pCommandBuffers = commands.data(),
                          .signalSemaphoreCount = values.signalSemaphoreValueCount,
                          .pSignalSemaphores = signals.handles.data()};
  const std::lock_guard lock(queue_mutex_);
  const bool has_lock = shared_ && shared_->lock_queue != nullptr;
  if (has_lock) {
    shared_->lock_queue(shared_->user);
  }
  const VkResult result = api().vkQueueSubmit(queue_, 1, &info, fence);
  if (has_lock) {
    shared_->unlock_queue(shared_->user);
  }
  check_work(result, "submit work");
}

void Connection::check_work(VkResult result, const char* action) {
  if (result == VK_ERROR_DEVICE_LOST) {
    is_lost_ = true;
  }
  check(result, action);
}

void Connection::throw_if_lost() const {
  check(is_lost_ ? VK_ERROR_DEVICE_LOST : VK_SUCCESS, "use the GPU");
}

}  // namespace tenon::vulkan
