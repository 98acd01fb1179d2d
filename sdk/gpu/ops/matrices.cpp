#include "gpu/ops/matrices.hpp"

#include "gpu/glsl.hpp"

namespace tenon::gpu {
namespace {

void use_matrix_extension(KernelSpec& spec, const char* extension) {
  spec.extensions.insert(spec.extensions.end(),
                         {"GL_KHR_memory_scope_semantics",
                          "GL_EXT_shader_explicit_arithmetic_types_float16", extension});
  spec.include("#pragma use_vulkan_memory_model");
}

}  // namespace

void use_matrices(KernelSpec& spec, Matrices form) {
  const bool is_khr = form != Matrices::kNv;
  spec.name += is_khr ? "_khr" : "_nv";
  use_matrix_extension(spec, is_khr ? "GL_KHR_cooperative_matrix" : "GL_NV_cooperative_matrix");
  spec.config.emplace_back("KHR_MATRICES", is_khr);
  spec.include(glsl("matrices"));
}

void use_lanes(KernelSpec& spec, Matrices form) {
  use_matrices(spec, form);
  spec.include(glsl("lanes"));
}

void use_workgroup_matrices(KernelSpec& spec) {
  spec.name += "_coopmat2";
  use_matrix_extension(spec, "GL_KHR_cooperative_matrix");
  spec.extensions.emplace_back("GL_NV_cooperative_matrix2");
  spec.include(glsl("workgroup_matrices"));
}

}  // namespace tenon::gpu
