#include "vulkan/instance.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "gpu/device_choice.hpp"

namespace tenon::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";
constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

struct DeviceKind {
  VkPhysicalDeviceType type;
  std::string_view name;
  uint32_t typical_processors;
};

/// Best first.
constexpr DeviceKind kDeviceKinds[] = {{VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete", 32},
                                       {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated", 8},
                                       {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual", 16},
                                       {VK_PHYSICAL_DEVICE_TYPE_OTHER, "other", 8},
                                       {VK_PHYSICAL_DEVICE_TYPE_CPU, "software", 4}};

const DeviceKind* kind_of(const Adapter& adapter) {
  return std::find_if(
      std::begin(kDeviceKinds), std::end(kDeviceKinds) - 1,
      [&](const DeviceKind& kind) { return kind.type == adapter.properties.deviceType; });
}

bool offers(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](const VkExtensionProperties& one) { return one.extensionName == name; });
}

template <class Properties>
Properties query(const Api& api, VkPhysicalDevice device, VkStructureType type) {
  Properties properties{type};
  VkPhysicalDeviceProperties2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties};
  api.vkGetPhysicalDeviceProperties2(device, &chain);
  return properties;
}

/// Only vendors' extensions tell.
uint32_t count_processors(const Api& api, const Adapter& adapter,
                          const std::vector<VkExtensionProperties>& extensions) {
  if (offers(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               api, adapter.handle,
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (offers(extensions, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    return query<VkPhysicalDeviceShaderCoreProperties2AMD>(
               api, adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  }
  return kind_of(adapter)->typical_processors;
}

gpu::Limits limits_of(const Api& api, const Adapter& adapter) {
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  const uint64_t largest_allocation =
      query<VkPhysicalDeviceMaintenance3Properties>(
          api, adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
          .maxMemoryAllocationSize;
  return {
      .max_region_bytes = std::min<uint64_t>(limits.maxStorageBufferRange, largest_allocation),
      .max_buffer_bytes = largest_allocation,
      .offset_alignment = std::max<uint64_t>(limits.minStorageBufferOffsetAlignment, 16),
      .max_groups = std::to_array(limits.maxComputeWorkGroupCount),
      .max_buffers_per_kernel = limits.maxPerStageDescriptorStorageBuffers,
      .shared_memory_bytes = limits.maxComputeSharedMemorySize,
      .max_threads =
          std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0],
                    limits.maxComputeWorkGroupSize[1]}),
      .max_loop_iterations = adapter.is_software() ? gpu::kSoftwareLoopIterations : INT32_MAX,
  };
}

/// One that cannot draw, if there is one: NVIDIA's queues for graphics leave a processor only 48
/// KiB of shared memory, so that fewer workgroups run side by side.
auto best_family(const std::vector<VkQueueFamilyProperties>& families) {
  const auto first_that_computes = [&](VkQueueFlags unwanted) {
    return std::find_if(families.begin(), families.end(), [unwanted](const auto& family) {
      return (family.queueFlags & (VK_QUEUE_COMPUTE_BIT | unwanted)) == VK_QUEUE_COMPUTE_BIT;
    });
  };
  const auto dedicated = first_that_computes(VK_QUEUE_GRAPHICS_BIT);
  return dedicated != families.end() ? dedicated : first_that_computes(0);
}

std::optional<Adapter> inspect(const Api& api, VkPhysicalDevice device, const Precision& precision,
                               const SharedDevice* shared = nullptr) {
  Adapter adapter{.handle = device};
  api.vkGetPhysicalDeviceProperties(device, &adapter.properties);
  const auto families =
      enumerate<VkQueueFamilyProperties>(api.vkGetPhysicalDeviceQueueFamilyProperties, device);
  const auto family = best_family(families);
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1 || family == families.end() ||
      limits.maxComputeWorkGroupSize[0] < gpu::kLargestWorkgroup ||
      limits.maxComputeWorkGroupInvocations < gpu::kLargestWorkgroup) {
    return std::nullopt;
  }
  adapter.queue_family = family - families.begin();
  adapter.has_timestamps = family->timestampValidBits > 0;
  api.vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);

  const auto extensions =
      enumerate<VkExtensionProperties>(api.vkEnumerateDeviceExtensionProperties, device, nullptr);
  if (offers(extensions, kPortabilitySubset)) {
    adapter.extensions.push_back(kPortabilitySubset);
  }
  adapter.limits = limits_of(api, adapter);
  adapter.limits.processors = std::max(count_processors(api, adapter, extensions), 1U);
  const auto is_offered = [&](std::string_view name) {
    return shared != nullptr ? shared->enables(name) : offers(extensions, name);
  };
  for (const char* name : precision.apply(api, device, is_offered, shared, adapter.limits)) {
    adapter.extensions.push_back(name);
  }
  return adapter;
}

std::vector<VkPhysicalDevice> list_devices(const Api& api, VkInstance instance) {
  try {
    return enumerate<VkPhysicalDevice>(api.vkEnumeratePhysicalDevices, instance);
  } catch (const Error& error) {
    if (error.code() != TENON_ERROR_UNAVAILABLE) {
      throw;
    }
    return {};  // the loader reports a failure to start where its drivers find no device
  }
}

}  // namespace

Instance::Instance(bool validation, const Precision& precision) {
  create(validation);
  if (validation) {
    listen_to_validation();
  }
  for (VkPhysicalDevice device : list_devices(api_, handle_.get())) {
    if (std::optional<Adapter> adapter = inspect(api_, device, precision)) {
      adapters_.push_back(std::move(*adapter));
    }
  }
  if (adapters_.empty()) {
    throw Error(TENON_ERROR_UNAVAILABLE,
                "no device offers Vulkan 1.1 compute with workgroups of 256");
  }
  std::stable_sort(adapters_.begin(), adapters_.end(),
                   [](const Adapter& a, const Adapter& b) { return kind_of(a) < kind_of(b); });
}

Instance::Instance(const SharedDevice& shared, const Precision& precision) {
  const tenon_vulkan_device& handles = shared.handles();
  api_.load(handles.instance, handles.get_instance_proc_addr);
  std::optional<Adapter> adapter = inspect(api_, handles.physical_device, precision, &shared);
  if (!adapter) {
    throw Error(TENON_ERROR_UNAVAILABLE,
                "the device does not offer Vulkan 1.1 compute with workgroups of 256");
  }
  adapter->queue_family = handles.queue_family;
  adapter->has_timestamps = shared.queue_family(api_).timestampValidBits > 0;
  adapters_.push_back(std::move(*adapter));
}

void Instance::create(bool validation) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Tenon",
                                      .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  std::vector<const char*> extensions;
#ifdef __APPLE__
  info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
#endif
  const auto hazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                         &hazards};
  if (validation) {
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  const auto start = reinterpret_cast<PFN_vkCreateInstance>(global_function("vkCreateInstance"));
  VkInstance instance = nullptr;
  check(start(&info, nullptr, &instance), "start Vulkan");
  api_.load(instance);
  handle_ = {instance, [this](VkInstance old) { api_.vkDestroyInstance(old, nullptr); }};
}

void Instance::listen_to_validation() {
  const VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = note_finding,
      .pUserData = this};
  VkDebugUtilsMessengerEXT messenger = nullptr;
  check(api_.vkCreateDebugUtilsMessengerEXT(handle_.get(), &info, nullptr, &messenger),
        "listen to the validation layer");
  messenger_ = {messenger, [this](VkDebugUtilsMessengerEXT old) {
                  api_.vkDestroyDebugUtilsMessengerEXT(handle_.get(), old, nullptr);
                }};
}

VkBool32 Instance::note_finding(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                const VkDebugUtilsMessengerCallbackDataEXT* finding, void* self) {
  auto& instance = *static_cast<Instance*>(self);
  const std::lock_guard lock(instance.mutex_);
  if (instance.first_finding_.empty()) {
    try {
      instance.first_finding_ = finding->pMessage;
    } catch (const std::bad_alloc&) {
      instance.first_finding_ = "invalid usage";  // short enough to need no memory
    }
  }
  return VK_FALSE;
}

void Instance::throw_findings() {
  const std::lock_guard lock(mutex_);
  if (!first_finding_.empty()) {
    throw Error(TENON_ERROR_INTERNAL, std::exchange(first_finding_, {}));
  }
}

const Adapter& Instance::choose(const std::string& wanted) const {
  std::vector<gpu::DeviceLabel> labels;
  labels.reserve(adapters_.size());
  for (const Adapter& adapter : adapters_) {
    labels.push_back({adapter.properties.deviceName, kind_of(adapter)->name});
  }
  return adapters_[gpu::choose_device(labels, wanted)];
}

}  // namespace tenon::vulkan
