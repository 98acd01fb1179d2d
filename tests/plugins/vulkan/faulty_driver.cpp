// A Vulkan driver that passes everything on to lavapipe, and goes wrong on request. It lies below
// the validation layer, which so judges how its faults are handled.
//
// The variable FAULTY_DRIVER is read at every call. It holds words such as these:
//   fail=vkQueueSubmit   that function runs out of memory once...
//   lose=vkQueueSubmit   ...or finds the device lost, which it stays until another is created...
//   after=3              ...when it has been called so often since the variable changed
//   crash=vkCreateDevice, hang=vkWaitForFences
//   opcode=129 becomes=131   miscompiles one SPIR-V instruction; 0 removes it
//   devices=0, type=2, version=7   what it says of itself...
//   range=65536, allocation=65536, shared=16384, invocations=128   ...and of its limits
//   memory=1000000       the most bytes that may be allocated at once
//   idle=1               skips every dispatch
#include <dlfcn.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#define DRIVER_EXPORT extern "C" __attribute__((visibility("default")))

namespace {

struct State {
  std::recursive_mutex mutex;
  std::string text;
  std::map<std::string, std::string> settings;
  std::map<std::string, int64_t> calls;
  std::map<VkDeviceMemory, uint64_t> allocations;
  int64_t objects = 0;
  VkDevice device = nullptr;
  bool is_lost = false;
};

/// Holds the lock, with the settings up to date.
class Access {
 public:
  Access() : lock_(state().mutex) {
    const char* variable = std::getenv("FAULTY_DRIVER");
    const std::string text = variable != nullptr ? variable : "";
    if (text == state().text) {
      return;
    }
    state().text = text;
    state().settings.clear();
    state().calls.clear();
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      state().settings[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
  }

  State* operator->() const { return &state(); }

 private:
  static State& state() {
    static auto* const only = new State();
    return *only;
  }

  std::unique_lock<std::recursive_mutex> lock_;
};

std::string setting(const char* key) {
  return Access()->settings[key];
}

int64_t number(const char* key, int64_t otherwise) {
  const std::string text = setting(key);
  return text.empty() ? otherwise : std::stoll(text);
}

template <class Function>
Function* in_lavapipe(const char* name) {
  static void* const library = dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<Function*>(library != nullptr ? dlsym(library, name) : nullptr);
}

// The functions that can fail, and the others that are replaced.
#define FALLIBLE_FUNCTIONS(X)    \
  X(vkCreateInstance)            \
  X(vkEnumeratePhysicalDevices)  \
  X(vkCreateDevice)              \
  X(vkQueueSubmit)               \
  X(vkWaitForFences)             \
  X(vkGetFenceStatus)            \
  X(vkResetFences)               \
  X(vkCreateFence)               \
  X(vkCreateSemaphore)           \
  X(vkCreateBuffer)              \
  X(vkAllocateMemory)            \
  X(vkBindBufferMemory)          \
  X(vkMapMemory)                 \
  X(vkCreateShaderModule)        \
  X(vkCreateDescriptorSetLayout) \
  X(vkCreatePipelineLayout)      \
  X(vkCreatePipelineCache)       \
  X(vkCreateComputePipelines)    \
  X(vkCreateDescriptorPool)      \
  X(vkAllocateDescriptorSets)    \
  X(vkCreateQueryPool)           \
  X(vkGetQueryPoolResults)       \
  X(vkCreateCommandPool)         \
  X(vkAllocateCommandBuffers)    \
  X(vkBeginCommandBuffer)        \
  X(vkEndCommandBuffer)
#define OTHER_FUNCTIONS(X)          \
  X(vkGetDeviceProcAddr)            \
  X(vkGetPhysicalDeviceProperties)  \
  X(vkGetPhysicalDeviceProperties2) \
  X(vkCmdDispatch)                  \
  X(vkFreeMemory)
// One for each fallible function whose name starts with vkCreate.
#define DESTROYING_FUNCTIONS(X)   \
  X(vkDestroyInstance)            \
  X(vkDestroyDevice)              \
  X(vkDestroyFence)               \
  X(vkDestroySemaphore)           \
  X(vkDestroyBuffer)              \
  X(vkDestroyShaderModule)        \
  X(vkDestroyDescriptorSetLayout) \
  X(vkDestroyPipelineLayout)      \
  X(vkDestroyPipelineCache)       \
  X(vkDestroyPipeline)            \
  X(vkDestroyDescriptorPool)      \
  X(vkDestroyQueryPool)           \
  X(vkDestroyCommandPool)

namespace real {
#define DECLARE(name) PFN_##name name = nullptr;
FALLIBLE_FUNCTIONS(DECLARE)
OTHER_FUNCTIONS(DECLARE)
DESTROYING_FUNCTIONS(DECLARE)
}  // namespace real

bool is_due(const Access& state, const char* key, const std::string& function) {
  return state->settings[key] == function && state->calls[function] == number("after", 0) + 1;
}

/// Counts a call, and returns what it is to fail with.
VkResult fault_of(const std::string& function) {
  if (setting("crash") == function) {
    std::raise(SIGSEGV);
  }
  while (setting("hang") == function) {
    pause();
  }
  const Access state;
  ++state->calls[function];
  if (is_due(state, "fail", function)) {
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  if (!state->is_lost && is_due(state, "lose", function)) {
    // A lost device runs nothing more.
    reinterpret_cast<PFN_vkDeviceWaitIdle>(
        real::vkGetDeviceProcAddr(state->device, "vkDeviceWaitIdle"))(state->device);
    state->is_lost = true;
  }
  const bool sees_loss = function == "vkGetFenceStatus" || function == "vkQueueSubmit" ||
                         function == "vkWaitForFences";
  return state->is_lost && sees_loss ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

VkResult count_made(const std::string& function, VkResult result) {
  Access()->objects += result == VK_SUCCESS && function.starts_with("vkCreate") ? 1 : 0;
  return result;
}

void describe(VkPhysicalDeviceProperties& device) {
  device.deviceType = static_cast<VkPhysicalDeviceType>(number("type", device.deviceType));
  device.driverVersion = number("version", device.driverVersion);
  VkPhysicalDeviceLimits& limits = device.limits;
  limits.maxStorageBufferRange = number("range", limits.maxStorageBufferRange);
  limits.maxComputeSharedMemorySize = number("shared", limits.maxComputeSharedMemorySize);
  limits.maxComputeWorkGroupInvocations =
      number("invocations", limits.maxComputeWorkGroupInvocations);
}

void miscompile(std::vector<uint32_t>& words) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kNop = 1U << 16;
  const int64_t opcode = number("opcode", -1);
  const int64_t other = number("becomes", 0);
  for (size_t at = kHeaderWords; at < words.size(); at += words[at] >> 16) {
    const uint32_t length = words[at] >> 16;
    if ((words[at] & 0xffff) != opcode) {
      continue;
    }
    if (other == 0) {
      std::fill_n(&words[at], length, kNop);
    } else {
      words[at] = length << 16 | other;
    }
  }
}

PFN_vkVoidFunction replaced(const std::string& name, PFN_vkVoidFunction original);

/// What a function does when it has no fault: by default, what lavapipe does.
template <auto& kReal>
constexpr auto kBehaviour = [](auto... arguments) { return kReal(arguments...); };

template <>
constexpr auto kBehaviour<real::vkEnumeratePhysicalDevices> =
    [](VkInstance instance, uint32_t* count, VkPhysicalDevice* devices) {
      const VkResult result = real::vkEnumeratePhysicalDevices(instance, count, devices);
      *count = std::min<int64_t>(*count, number("devices", *count));
      return result;
    };

template <>
constexpr auto kBehaviour<real::vkGetPhysicalDeviceProperties> =
    [](VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
      real::vkGetPhysicalDeviceProperties(device, properties);
      describe(*properties);
    };

template <>
constexpr auto kBehaviour<real::vkGetPhysicalDeviceProperties2> =
    [](VkPhysicalDevice device, VkPhysicalDeviceProperties2* chain) {
      real::vkGetPhysicalDeviceProperties2(device, chain);
      describe(chain->properties);
      for (auto* link = static_cast<VkBaseOutStructure*>(chain->pNext); link != nullptr;
           link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES) {
          auto& limits = *reinterpret_cast<VkPhysicalDeviceMaintenance3Properties*>(link);
          limits.maxMemoryAllocationSize = number("allocation", limits.maxMemoryAllocationSize);
        }
      }
    };

template <>
constexpr auto kBehaviour<real::vkCreateDevice> =
    [](auto adapter, auto info, auto allocator, VkDevice* device) {
      const VkResult result = real::vkCreateDevice(adapter, info, allocator, device);
      const Access state;
      state->device = *device;
      state->is_lost = false;
      return result;
    };

template <>
constexpr auto kBehaviour<real::vkGetDeviceProcAddr> = [](VkDevice device, const char* name) {
  return replaced(name, real::vkGetDeviceProcAddr(device, name));
};

template <>
constexpr auto kBehaviour<real::vkAllocateMemory> =
    [](VkDevice device, const VkMemoryAllocateInfo* info, auto allocator, VkDeviceMemory* memory) {
      const Access state;
      uint64_t total = info->allocationSize;
      for (const auto& [other, bytes] : state->allocations) {
        total += bytes;
      }
      if (total > static_cast<uint64_t>(number("memory", INT64_MAX))) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
      }
      const VkResult result = real::vkAllocateMemory(device, info, allocator, memory);
      if (result == VK_SUCCESS) {
        state->allocations[*memory] = info->allocationSize;
      }
      return result;
    };

template <>
constexpr auto kBehaviour<real::vkFreeMemory> =
    [](VkDevice device, VkDeviceMemory memory, auto allocator) {
      Access()->allocations.erase(memory);
      real::vkFreeMemory(device, memory, allocator);
    };

template <>
constexpr auto kBehaviour<real::vkCreateShaderModule> =
    [](VkDevice device, const VkShaderModuleCreateInfo* given, auto allocator, auto module) {
      std::vector words(given->pCode, given->pCode + given->codeSize / sizeof(uint32_t));
      miscompile(words);
      VkShaderModuleCreateInfo info = *given;
      info.pCode = words.data();
      return real::vkCreateShaderModule(device, &info, allocator, module);
    };

template <>
constexpr auto kBehaviour<real::vkCmdDispatch> = [](auto... arguments) {
  if (setting("idle").empty()) {
    real::vkCmdDispatch(arguments...);
  }
};

/// Keeps lavapipe's function, and returns ours.
template <auto& kReal, class Ours>
PFN_vkVoidFunction replace(PFN_vkVoidFunction original, Ours ours) {
  using Function = std::remove_reference_t<decltype(kReal)>;
  kReal = reinterpret_cast<Function>(original);
  return reinterpret_cast<PFN_vkVoidFunction>(static_cast<Function>(ours));
}

PFN_vkVoidFunction replaced(const std::string& name, PFN_vkVoidFunction original) {
  if (original == nullptr) {
    return nullptr;
  }
#define REPLACE_FALLIBLE(function)                                                  \
  if (name == #function) {                                                          \
    return replace<real::function>(original, [](auto... arguments) {                \
      const VkResult fault = fault_of(#function);                                   \
      return fault != VK_SUCCESS                                                    \
                 ? fault                                                            \
                 : count_made(#function, kBehaviour<real::function>(arguments...)); \
    });                                                                             \
  }
#define REPLACE_OTHER(function)                                           \
  if (name == #function) {                                                \
    return replace<real::function>(original, kBehaviour<real::function>); \
  }
#define REPLACE_DESTROYING(function)                                 \
  if (name == #function) {                                           \
    return replace<real::function>(original, [](auto... arguments) { \
      --Access()->objects;                                           \
      real::function(arguments...);                                  \
    });                                                              \
  }
  FALLIBLE_FUNCTIONS(REPLACE_FALLIBLE)
  DESTROYING_FUNCTIONS(REPLACE_DESTROYING)
  OTHER_FUNCTIONS(REPLACE_OTHER)
  return original;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the loader's names
DRIVER_EXPORT VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
  auto* negotiate = in_lavapipe<VkResult(uint32_t*)>(__func__);
  return negotiate != nullptr ? negotiate(version) : VK_ERROR_INCOMPATIBLE_DRIVER;
}

DRIVER_EXPORT PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name) {
  auto* find = in_lavapipe<std::remove_pointer_t<PFN_vkGetInstanceProcAddr>>(__func__);
  return find != nullptr ? replaced(name, find(instance, name)) : nullptr;
}
// NOLINTEND(readability-identifier-naming)

/// The calls of a function that can fail since the variable changed.
DRIVER_EXPORT int64_t faulty_driver_calls(const char* function) {
  return Access()->calls[function];
}

/// The objects that exist now, allocations among them.
DRIVER_EXPORT int64_t faulty_driver_objects() {
  const Access state;
  return state->objects + std::ssize(state->allocations);
}
