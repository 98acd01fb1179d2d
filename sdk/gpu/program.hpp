// A partition, compiled and then bound, as the host sees it.
#pragma once

#include <memory>

#include "gpu/device.hpp"

namespace tenon::gpu {

/// The streams that it is bound on must be CheckedStreams.
std::unique_ptr<plugin::Program> compile_program(const plugin::Partition& partition, Device& device,
                                                 plugin::Context context);

}  // namespace tenon::gpu
