// Kernels that fill and read a cooperative matrix lane by lane. See glsl/lanes.glsl.
#pragma once

#include <span>
#include <vector>

#include "gpu/device.hpp"

namespace tenon::gpu {

/// Packed weights are cut into panels of this many columns, and padded to whole ones.
constexpr int64_t kPackedPanel = 32;

/// Whether the device has matrices whose elements lie as glsl/lanes.glsl says. Vulkan leaves that
/// to the driver, so this runs a kernel to see.
bool probe_lanes(Device& device);

/// A dense matrix, whose rows are a multiple of 32, as glsl/product_packed.glsl reads it.
std::vector<float> pack_for_lanes(std::span<const float> matrix, int64_t columns);

}  // namespace tenon::gpu
