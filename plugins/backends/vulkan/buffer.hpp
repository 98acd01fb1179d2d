// A buffer with its own allocation, or a range of the application's. There are few: weights and
// intermediate tensors share them.
#pragma once

#include "tenon/vulkan.h"
#include "vulkan/connection.hpp"

namespace tenon::vulkan {

class Buffer : public gpu::Buffer {
 public:
  /// The host only writes kUploads, and also reads kStaging.
  enum class Use { kKernels, kUploads, kStaging };

  Buffer(const Connection& connection, uint64_t bytes, Use use);
  explicit Buffer(const tenon_vulkan_buffer& borrowed);

  uint64_t bytes() const override { return range_.bytes; }
  std::byte* mapped() const override { return static_cast<std::byte*>(mapped_); }
  const tenon_vulkan_buffer& range() const { return range_; }

 private:
  tenon_vulkan_buffer range_{};
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> handle_;
  void* mapped_ = nullptr;
};

inline const tenon_vulkan_buffer& range_of(const gpu::Buffer& buffer) {
  return static_cast<const Buffer&>(buffer).range();
}

/// Whether the host reads kStaging as fast as its own memory.
bool has_cached_memory(const Adapter& adapter);

/// A tensor's bytes as kernels bind them.
constexpr uint64_t padded_bytes(uint64_t bytes) {
  return bytes == 0 ? 16 : (bytes + 15) / 16 * 16;
}

}  // namespace tenon::vulkan
