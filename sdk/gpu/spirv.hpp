// From GLSL to SPIR-V, through the host's compile cache.
#pragma once

#include <string>
#include <vector>

#include "gpu/device.hpp"

namespace tenon::gpu {

/// Names a shader's text in the keys of the compile cache.
std::string digest_of(const Shader& shader);

/// SPIR-V for Vulkan 1.1. Optimising it takes most of the time. Safe from any thread.
std::vector<uint32_t> compile_to_spirv(const Shader& shader, bool optimise,
                                       plugin::Context context);

}  // namespace tenon::gpu
