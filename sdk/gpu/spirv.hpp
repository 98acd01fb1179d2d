// From GLSL to SPIR-V, through the host's compile cache.
#pragma once

#include <string>
#include <vector>

#include "gpu/cache_keys.hpp"
#include "gpu/device.hpp"
#include "gpu/shaderc.hpp"

namespace tenon::gpu {

/// Optimising takes most of the time. Safe from any thread.
std::vector<uint32_t> compile_to_spirv(const Shader& shader, bool optimise, plugin::Context context,
                                       const Shaderc& shaderc = Shaderc::built_in());

}  // namespace tenon::gpu
