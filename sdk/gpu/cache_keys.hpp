// Names for what an entry of the compile cache depends on.
#pragma once

#include <string>

#include "gpu/device.hpp"

namespace tenon::gpu {

std::string digest_of(const Shader& shader);

/// The name, size and time of the file that holds this code.
std::string identity_of_file_with(void* function);

}  // namespace tenon::gpu
