#include "vulkan/half_precision.hpp"

#include <algorithm>
#include <cstring>

#include "vulkan/shared_device.hpp"

namespace tenon::vulkan {
namespace {

using gpu::Matrices;

Matrices matrices_named(const std::string& name) {
  if (name == "none") {
    return Matrices::kNone;
  }
  if (name == "nv") {
    return Matrices::kNv;
  }
  return name == "khr" ? Matrices::kKhr : Matrices::kWorkgroup;
}

const char* glsl_extension(Matrices form) {
  if (form == Matrices::kNv) {
    return "GL_NV_cooperative_matrix";
  }
  return form == Matrices::kKhr ? "GL_KHR_cooperative_matrix" : "GL_NV_cooperative_matrix2";
}

std::vector<const char*> device_extensions(Matrices form) {
  std::vector<const char*> names{
      VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
      form == Matrices::kNv ? VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME : kKhrMatrixExtension};
  if (form >= Matrices::kKhr) {
    names.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  }
  if (form == Matrices::kWorkgroup) {
    names.push_back(kWorkgroupMatrixExtension);
  }
  return names;
}

bool has_nv_shape(const Api& api, VkPhysicalDevice device) {
  const auto list = api.vkGetPhysicalDeviceCooperativeMatrixPropertiesNV;
  uint32_t count = 0;
  check(list(device, &count, nullptr), "count the shapes of matrices");
  std::vector<VkCooperativeMatrixPropertiesNV> shapes(
      count, {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV});
  check(list(device, &count, shapes.data()), "list the shapes of matrices");
  return std::any_of(shapes.begin(), shapes.end(), [](const auto& shape) {
    return shape.MSize == 16 && shape.NSize == 16 && shape.KSize == 16 &&
           shape.AType == VK_COMPONENT_TYPE_FLOAT16_NV &&
           shape.DType == VK_COMPONENT_TYPE_FLOAT32_NV && shape.scope == VK_SCOPE_SUBGROUP_NV;
  });
}

bool has_khr_shape(const Api& api, VkPhysicalDevice device) {
  if (api.list_khr_matrix_shapes == nullptr) {  // the loader is older than the driver
    return false;
  }
  const auto shapes = enumerate<KhrMatrixShape>(api.list_khr_matrix_shapes, device);
  return std::any_of(shapes.begin(), shapes.end(), [](const KhrMatrixShape& shape) {
    return shape.rows == 16 && shape.columns == 16 && shape.depth == 16 &&
           shape.left_type == VK_COMPONENT_TYPE_FLOAT16_NV &&
           shape.result_type == VK_COMPONENT_TYPE_FLOAT32_NV && shape.scope == VK_SCOPE_SUBGROUP_NV;
  });
}

bool has_matrices(const Api& api, VkPhysicalDevice device, Matrices form) {
  VkPhysicalDeviceSubgroupProperties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  api.vkGetPhysicalDeviceProperties2(device, &all);
  if (subgroups.subgroupSize != 32 ||
      (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ||
      (form == Matrices::kWorkgroup && all.properties.apiVersion < VK_API_VERSION_1_3)) {
    return false;
  }
  return FeatureChain({.half_storage = true, .matrices = form}).is_offered_by(api, device) &&
         (form == Matrices::kNv ? has_nv_shape(api, device) : has_khr_shape(api, device));
}

}  // namespace

Precision::Precision(plugin::Context context, const plugin::Settings& settings)
    : context_(context),
      half_(settings.text("precision") == "fp16"),
      best_matrices_(half_ ? matrices_named(settings.text("matrices")) : Matrices::kNone),
      may_use_lanes_(settings.flag("lanes")),
      shaderc_(gpu::Shaderc::built_in()) {
  if (const std::string& library = settings.text("shaderc"); library != "auto") {
    shaderc_ = library == "built-in" ? shaderc_ : gpu::Shaderc::load(library);
  } else if (best_matrices_ >= Matrices::kKhr && !can_compile(best_matrices_)) {
    const gpu::Shaderc installed = gpu::Shaderc::installed();
    shaderc_ = installed.knows(glsl_extension(Matrices::kKhr), context) ? installed : shaderc_;
  }
}

bool Precision::can_compile(Matrices form) const {
  return shaderc_.knows(glsl_extension(form), context_);
}

std::vector<const char*> Precision::apply(
    const Api& api, VkPhysicalDevice device,
    const std::function<bool(std::string_view)>& has_extension, const SharedDevice* shared,
    gpu::Limits& limits) const {
  const auto may_use = [shared](Matrices form) {
    return shared == nullptr ||
           shared->enables(gpu::Limits{.half_storage = true, .matrices = form});
  };
  limits.half_storage = half_ && may_use(Matrices::kNone) &&
                        FeatureChain({.half_storage = true}).is_offered_by(api, device);
  for (const Matrices form : {Matrices::kWorkgroup, Matrices::kKhr, Matrices::kNv}) {
    std::vector<const char*> extensions = device_extensions(form);
    if (form <= best_matrices_ && may_use(form) &&
        std::all_of(extensions.begin(), extensions.end(), has_extension) &&
        has_matrices(api, device, form) && can_compile(form)) {
      limits.matrices = form;
      limits.may_use_lanes = may_use_lanes_;
      return extensions;
    }
  }
  return {};
}

template <class Features>
void FeatureChain::require(Features& features, std::initializer_list<VkBool32*> switches) {
  features.pNext = first_;
  first_ = &features;
  VkStructureType type{};
  std::memcpy(&type, first_, sizeof(type));
  for (VkBool32* each : switches) {
    *each = VK_TRUE;
    switches_.push_back(each);
    const ptrdiff_t offset = reinterpret_cast<std::byte*>(each) - static_cast<std::byte*>(first_);
    features_.push_back({type, static_cast<size_t>(offset)});
  }
}

FeatureChain::FeatureChain(const gpu::Limits& limits) {
  if (limits.half_storage) {
    require(storage_, {&storage_.storageBuffer16BitAccess});
  }
  if (limits.matrices != Matrices::kNone) {
    require(arithmetic_, {&arithmetic_.shaderFloat16});
    require(memory_model_, {&memory_model_.vulkanMemoryModel});
  }
  if (limits.matrices == Matrices::kNv) {
    require(nv_, {&nv_.cooperativeMatrix});
  }
  if (limits.matrices >= Matrices::kKhr) {
    require(khr_, {&khr_.matrices});
    require(subgroups_, {&subgroups_.computeFullSubgroups});
  }
  if (limits.matrices == Matrices::kWorkgroup) {
    require(maintenance_, {&maintenance_.maintenance4});
    require(workgroup_, {&workgroup_.workgroup_scope, &workgroup_.flexible_dimensions,
                         &workgroup_.reductions, &workgroup_.conversions,
                         &workgroup_.per_element_operations, &workgroup_.tensor_addressing});
  }
}

bool FeatureChain::is_offered_by(const Api& api, VkPhysicalDevice device) {
  for (VkBool32* each : switches_) {
    *each = VK_FALSE;  // a driver passes over a structure that it does not know
  }
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, first_};
  api.vkGetPhysicalDeviceFeatures2(device, &all);
  return std::all_of(switches_.begin(), switches_.end(),
                     [](const VkBool32* each) { return *each != VK_FALSE; });
}

}  // namespace tenon::vulkan
