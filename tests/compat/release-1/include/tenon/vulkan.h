/* The structs through which an application shares its Vulkan objects with the `vulkan` backend.
 * In each, set `size` to its sizeof and `type` to its constant. The objects stay the application's,
 * and must outlive Tenon's use of them. */
#ifndef TENON_VULKAN_H
#define TENON_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "tenon/types.h"

enum {
  TENON_VULKAN_DEVICE = 0x564b0001,
  TENON_VULKAN_BUFFER = 0x564b0002,
  TENON_VULKAN_IMAGE = 0x564b0003,
  TENON_VULKAN_SYNC = 0x564b0004
};

/* For tenon_options_set_device. It is in use until the runtime and all that came from it are gone.
 */
typedef struct tenon_vulkan_device {
  uint32_t size;
  uint32_t type;
  PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* NULL for the system's loader */
  VkInstance instance;
  uint32_t api_version; /* that the instance was created with: 1.1 or later */
  VkPhysicalDevice physical_device;
  VkDevice device;
  /* Tells which extensions and features are enabled. May be NULL, since float32 needs none. */
  const VkDeviceCreateInfo* create_info;
  VkQueue queue;
  uint32_t queue_family; /* it must offer compute */
  /* Both, or neither. Called around each use of the queue, from any thread, while the application
   * is inside a call of Tenon's. Without them it must leave the queue alone during those calls. */
  void(TENON_CALL* lock_queue)(void* user);
  void(TENON_CALL* unlock_queue)(void* user);
  void* user;
} tenon_vulkan_device;

/* For tenon_value_import and tenon_value_export: a dense tensor in a buffer. Kernels use it where
 * it lies, and own its bytes rounded up to a multiple of 16. */
typedef struct tenon_vulkan_buffer {
  uint32_t size;
  uint32_t type;
  VkBuffer buffer;
  /* STORAGE_BUFFER; and TRANSFER_SRC or TRANSFER_DST, if it is to be copied from or to. */
  VkBufferUsageFlags usage;
  VkDeviceSize offset; /* a multiple of 16, and of minStorageBufferOffsetAlignment */
  VkDeviceSize bytes;  /* from `offset` on */
} tenon_vulkan_buffer;

/* For tenon_value_import: the first level and layer of a single-sampled 2D image, as a uint8 tensor
 * of shape [height, width, 4] or [1, height, width, 4]. Each use copies it, on the device. */
typedef struct tenon_vulkan_image {
  uint32_t size;
  uint32_t type;
  VkImage image;
  VkImageUsageFlags usage; /* TRANSFER_SRC; and TRANSFER_DST, if it is to be written */
  VkFormat format;         /* R8G8B8A8_UNORM, _SRGB or _UINT; the bytes are never converted */
  VkExtent2D extent;
  VkImageLayout layout; /* in which each use finds it, and leaves it */
} tenon_vulkan_image;

/* This struct never grows. */
typedef struct tenon_vulkan_semaphore {
  VkSemaphore semaphore;
  uint64_t value; /* of a timeline semaphore; 0 for a binary one */
} tenon_vulkan_semaphore;

/* For tenon_session_submit. Work on the shared queue itself is in order without it. */
typedef struct tenon_vulkan_sync {
  uint32_t size;
  uint32_t type;
  uint32_t wait_count;
  const tenon_vulkan_semaphore* waits;
  uint32_t signal_count;
  const tenon_vulkan_semaphore* signals;
} tenon_vulkan_sync;

#endif
