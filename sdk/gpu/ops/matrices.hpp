// What a kernel declares in order to use the device's matrix units.
#pragma once

#include "gpu/device.hpp"
#include "gpu/kernel.hpp"

namespace tenon::gpu {

/// A subgroup's matrices, through glsl/matrices.glsl.
void use_matrices(KernelSpec& spec, Matrices form);
/// Those, and glsl/lanes.glsl, which holds only if Compiler::knows_lanes.
void use_lanes(KernelSpec& spec, Matrices form);
/// GL_NV_cooperative_matrix2, in its own words.
void use_workgroup_matrices(KernelSpec& spec);

}  // namespace tenon::gpu
