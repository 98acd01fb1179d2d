#include "vulkan/api.hpp"

#include <fmt/core.h>

#include "os/library.hpp"
#include "tenon/common.hpp"

namespace tenon::vulkan {
namespace {

#if defined(_WIN32)
constexpr const char* kLoaderName = "vulkan-1.dll";
#elif defined(__APPLE__)
constexpr const char* kLoaderName = "libvulkan.1.dylib";
#else
constexpr const char* kLoaderName = "libvulkan.so.1";
#endif

void* find_loader_entry() {
  try {
    if (void* entry = os::Library(kLoaderName).find("vkGetInstanceProcAddr")) {
      return entry;
    }
  } catch (const std::runtime_error&) {
    // The same to the user as a library that is no loader.
  }
  throw Error(TENON_ERROR_UNAVAILABLE,
              fmt::format("the Vulkan loader, {}, is not installed", kLoaderName));
}

PFN_vkGetInstanceProcAddr loader_entry() {
  static void* const entry = find_loader_entry();  // tried again after a failure
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

struct Failure {
  VkResult result;
  tenon_code code;
  const char* cause;
};

constexpr Failure kFailures[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, TENON_ERROR_OUT_OF_MEMORY, "out of host memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, TENON_ERROR_OUT_OF_MEMORY, "out of device memory"},
    {VK_ERROR_TOO_MANY_OBJECTS, TENON_ERROR_OUT_OF_MEMORY, "the driver allows no more of them"},
    {VK_ERROR_DEVICE_LOST, TENON_ERROR_DEVICE, "the device was lost; create a new runtime"},
    {VK_ERROR_INCOMPATIBLE_DRIVER, TENON_ERROR_UNAVAILABLE, "no Vulkan 1.1 driver is installed"},
    {VK_ERROR_INITIALIZATION_FAILED, TENON_ERROR_UNAVAILABLE, "the driver failed to start"},
    {VK_ERROR_LAYER_NOT_PRESENT, TENON_ERROR_UNAVAILABLE, "the validation layer is not installed"},
};

}  // namespace

void Api::load(VkInstance instance, PFN_vkGetInstanceProcAddr entry) {
  const PFN_vkGetInstanceProcAddr find = entry != nullptr ? entry : loader_entry();
#define TENON_VULKAN_LOAD(name) name = reinterpret_cast<PFN_##name>(find(instance, #name));
  TENON_VULKAN_FUNCTIONS(TENON_VULKAN_LOAD)
#undef TENON_VULKAN_LOAD
  list_khr_matrix_shapes = reinterpret_cast<ListKhrMatrixShapes>(
      find(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
}

PFN_vkVoidFunction global_function(const char* name) {
  return loader_entry()(nullptr, name);
}

void check(VkResult result, const char* action) {
  if (result >= VK_SUCCESS) {
    return;
  }
  for (const Failure& failure : kFailures) {
    if (failure.result == result) {
      throw Error(failure.code, fmt::format("could not {}: {}", action, failure.cause));
    }
  }
  throw Error(TENON_ERROR_DEVICE,
              fmt::format("could not {}: Vulkan error {}", action, static_cast<int>(result)));
}

}  // namespace tenon::vulkan
