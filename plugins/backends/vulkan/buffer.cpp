#include "vulkan/buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

namespace tenon::vulkan {
namespace {

std::atomic<uint64_t> next_buffer_id = 1;

/// Vulkan lists the plainest and fastest types first, and promises one for each fallback here.
uint32_t choose_memory_type(const Adapter& adapter, uint32_t allowed_types, Buffer::Use use) {
  constexpr VkMemoryPropertyFlags kMappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkMemoryPropertyFlags required = kMappable;
  VkMemoryPropertyFlags preferred = 0;
  if (use == Buffer::Use::kKernels) {
    required = 0;
    preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  } else if (use == Buffer::Use::kDownloads) {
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

uint64_t padded_size(const Adapter& adapter, uint64_t bytes) {
  if (bytes > adapter.limits.max_buffer_bytes / 16 * 16) {
    throw Error(TENON_ERROR_OUT_OF_MEMORY,
                fmt::format("{} bytes are needed in one buffer, but the device allows {}", bytes,
                            adapter.limits.max_buffer_bytes));
  }
  return std::max<uint64_t>((bytes + 15) / 16, 1) * 16;
}

}  // namespace

Buffer::Buffer(const Connection& connection, uint64_t bytes, Use use)
    : bytes_(padded_size(connection.adapter(), bytes)), id_(next_buffer_id++) {
  const Api& api = connection.api();
  const std::string action = fmt::format("allocate {} bytes", bytes_);
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (use == Use::kKernels) {
    usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  }
  handle_ = connection.create(
      api.vkCreateBuffer, api.vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes_, .usage = usage},
      action.c_str());

  VkMemoryRequirements needs{};
  api.vkGetBufferMemoryRequirements(connection.device(), handle(), &needs);
  memory_ = connection.create(
      api.vkAllocateMemory, api.vkFreeMemory,
      {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
       .allocationSize = needs.size,
       .memoryTypeIndex = choose_memory_type(connection.adapter(), needs.memoryTypeBits, use)},
      action.c_str());
  check(api.vkBindBufferMemory(connection.device(), handle(), memory_.get(), 0), action.c_str());
  if (use != Use::kKernels) {
    check(api.vkMapMemory(connection.device(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_),
          "map staging memory");
  }
}

}  // namespace tenon::vulkan
