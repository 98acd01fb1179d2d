// What `precision = fp16` can use of a device, and the features that it then needs.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "gpu/shaderc.hpp"
#include "vulkan/api.hpp"
#include "vulkan/newer_extensions.hpp"

namespace tenon::vulkan {

/// One switch in one of Vulkan's structures of features.
struct Feature {
  VkStructureType structure;
  size_t offset;

  bool operator==(const Feature&) const = default;
};

class SharedDevice;

/// The options `precision`, `matrices`, `lanes` and `shaderc`.
class Precision {
 public:
  Precision(plugin::Context context, const plugin::Settings& settings);

  /// The compiler for this device's kernels.
  const gpu::Shaderc& shaderc() const { return shaderc_; }

  /// Sets the limits that concern float16, and returns the extensions that they rely on. On the
  /// application's device, if that is not null, it keeps to what is enabled.
  std::vector<const char*> apply(const Api& api, VkPhysicalDevice device,
                                 const std::function<bool(std::string_view)>& has_extension,
                                 const SharedDevice* shared, gpu::Limits& limits) const;

 private:
  bool can_compile(gpu::Matrices form) const;

  plugin::Context context_;
  bool half_;
  gpu::Matrices best_matrices_;
  bool may_use_lanes_;
  gpu::Shaderc shaderc_;
};

/// The features that these limits rely on, all switched on, for VkDeviceCreateInfo.
class FeatureChain {
 public:
  explicit FeatureChain(const gpu::Limits& limits);
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;
  ~FeatureChain() = default;

  void* first() const { return first_; }
  const std::vector<Feature>& features() const { return features_; }
  /// Overwrites the switches with the device's answers.
  bool is_offered_by(const Api& api, VkPhysicalDevice device);

 private:
  template <class Features>
  void require(Features& features, std::initializer_list<VkBool32*> switches);

  void* first_ = nullptr;
  std::vector<VkBool32*> switches_;
  std::vector<Feature> features_;
  VkPhysicalDevice16BitStorageFeatures storage_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features arithmetic_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceMaintenance4Features maintenance_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesNV nv_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV};
  KhrMatrixFeatures khr_;
  WorkgroupMatrixFeatures workgroup_;
};

}  // namespace tenon::vulkan
