// Vulkan's entry points, found at run time, and its results as exceptions.
#pragma once

#include <vulkan/vulkan_core.h>

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "vulkan/newer_extensions.hpp"

namespace tenon::vulkan {

#define TENON_VULKAN_FUNCTIONS(X)                     \
  X(vkDestroyInstance)                                \
  X(vkEnumeratePhysicalDevices)                       \
  X(vkEnumerateDeviceExtensionProperties)             \
  X(vkGetPhysicalDeviceProperties)                    \
  X(vkGetPhysicalDeviceProperties2)                   \
  X(vkGetPhysicalDeviceFeatures2)                     \
  X(vkGetPhysicalDeviceMemoryProperties)              \
  X(vkGetPhysicalDeviceQueueFamilyProperties)         \
  X(vkCreateDebugUtilsMessengerEXT)                   \
  X(vkDestroyDebugUtilsMessengerEXT)                  \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesNV) \
  X(vkCreateDevice)                                   \
  X(vkDestroyDevice)                                  \
  X(vkGetDeviceQueue)                                 \
  X(vkQueueSubmit)                                    \
  X(vkQueueWaitIdle)                                  \
  X(vkCreateBuffer)                                   \
  X(vkDestroyBuffer)                                  \
  X(vkGetBufferMemoryRequirements)                    \
  X(vkAllocateMemory)                                 \
  X(vkFreeMemory)                                     \
  X(vkBindBufferMemory)                               \
  X(vkMapMemory)                                      \
  X(vkCreateShaderModule)                             \
  X(vkDestroyShaderModule)                            \
  X(vkCreateDescriptorSetLayout)                      \
  X(vkDestroyDescriptorSetLayout)                     \
  X(vkCreatePipelineLayout)                           \
  X(vkDestroyPipelineLayout)                          \
  X(vkCreatePipelineCache)                            \
  X(vkDestroyPipelineCache)                           \
  X(vkGetPipelineCacheData)                           \
  X(vkCreateComputePipelines)                         \
  X(vkDestroyPipeline)                                \
  X(vkCreateDescriptorPool)                           \
  X(vkDestroyDescriptorPool)                          \
  X(vkAllocateDescriptorSets)                         \
  X(vkUpdateDescriptorSets)                           \
  X(vkCreateQueryPool)                                \
  X(vkDestroyQueryPool)                               \
  X(vkGetQueryPoolResults)                            \
  X(vkCreateFence)                                    \
  X(vkDestroyFence)                                   \
  X(vkResetFences)                                    \
  X(vkGetFenceStatus)                                 \
  X(vkWaitForFences)                                  \
  X(vkCreateCommandPool)                              \
  X(vkDestroyCommandPool)                             \
  X(vkAllocateCommandBuffers)                         \
  X(vkBeginCommandBuffer)                             \
  X(vkEndCommandBuffer)                               \
  X(vkCmdBindPipeline)                                \
  X(vkCmdBindDescriptorSets)                          \
  X(vkCmdPushConstants)                               \
  X(vkCmdDispatch)                                    \
  X(vkCmdCopyBuffer)                                  \
  X(vkCmdCopyImageToBuffer)                           \
  X(vkCmdCopyBufferToImage)                           \
  X(vkCmdPipelineBarrier)                             \
  X(vkCmdResetQueryPool)                              \
  X(vkCmdWriteTimestamp)

/// The functions of one instance. Those of an extension that is not enabled are null.
struct Api {
#define TENON_VULKAN_DECLARE(name) PFN_##name name = nullptr;
  TENON_VULKAN_FUNCTIONS(TENON_VULKAN_DECLARE)
#undef TENON_VULKAN_DECLARE
  ListKhrMatrixShapes list_khr_matrix_shapes = nullptr;

  /// By default through the system's loader.
  void load(VkInstance instance, PFN_vkGetInstanceProcAddr entry = nullptr);
};

/// A function that needs no instance, or null. Throws when the machine has no Vulkan loader.
PFN_vkVoidFunction global_function(const char* name);

/// Throws unless it is a success. `action` completes "could not ...".
void check(VkResult result, const char* action);

/// A handle and the way to destroy it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

/// Calls a function that lists things twice: for their number, and then for them.
template <class Item, class Function, class... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  uint32_t count = 0;
  const auto list_into = [&](Item* place) {
    if constexpr (std::is_void_v<decltype(function(arguments..., &count, place))>) {
      function(arguments..., &count, place);
    } else {
      check(function(arguments..., &count, place), "list what the driver offers");
    }
  };
  list_into(nullptr);
  std::vector<Item> items(count);
  if (count > 0) {
    list_into(items.data());
  }
  items.resize(count);
  return items;
}

}  // namespace tenon::vulkan
