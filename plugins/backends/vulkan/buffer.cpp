#include "vulkan/buffer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/sizes.hpp"

namespace tenon::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

/// Vulkan lists the plainest and fastest types first, and promises one for each fallback here.
uint32_t choose_memory_type(const Adapter& adapter, uint32_t allowed_types, Buffer::Use use) {
  VkMemoryPropertyFlags required = kMappable;
  VkMemoryPropertyFlags preferred = 0;
  if (use == Buffer::Use::kKernels) {
    required = 0;
    preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  } else if (use == Buffer::Use::kStaging) {
    preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;  // uncached reads are a hundred times slower
  }
  for (const VkMemoryPropertyFlags flags : {required | preferred, required}) {
    for (uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
      if ((allowed_types >> type & 1U) != 0 &&
          (adapter.memory.memoryTypes[type].propertyFlags & flags) == flags) {
        return type;
      }
    }
  }
  throw Error(TENON_ERROR_DEVICE, "the device has no suitable type of memory");
}

}  // namespace

Buffer::Buffer(const Connection& connection, uint64_t bytes, Use use) {
  const uint64_t size = gpu::padded_size(bytes, connection.adapter().limits);
  const Api& api = connection.api();
  const std::string action = fmt::format("allocate {} bytes", size);
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (use == Use::kKernels) {
    usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  }
  handle_ = connection.create(
      api.vkCreateBuffer, api.vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage},
      action.c_str());
  range_ = {sizeof(range_), TENON_VULKAN_BUFFER, handle_.get(), usage, 0, size};

  VkMemoryRequirements needs{};
  api.vkGetBufferMemoryRequirements(connection.device(), range_.buffer, &needs);
  memory_ = connection.create(
      api.vkAllocateMemory, api.vkFreeMemory,
      {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
       .allocationSize = needs.size,
       .memoryTypeIndex = choose_memory_type(connection.adapter(), needs.memoryTypeBits, use)},
      action.c_str());
  check(api.vkBindBufferMemory(connection.device(), range_.buffer, memory_.get(), 0),
        action.c_str());
  if (use != Use::kKernels) {
    check(api.vkMapMemory(connection.device(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_),
          "map staging memory");
  }
}

Buffer::Buffer(const tenon_vulkan_buffer& borrowed) : range_(borrowed) {}

bool has_cached_memory(const Adapter& adapter) {
  constexpr VkMemoryPropertyFlags kCached = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const std::span types(adapter.memory.memoryTypes, adapter.memory.memoryTypeCount);
  return std::any_of(types.begin(), types.end(), [](const VkMemoryType& type) {
    return (type.propertyFlags & kCached) == kCached;
  });
}

}  // namespace tenon::vulkan
