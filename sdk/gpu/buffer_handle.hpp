// A buffer as the host holds it: the `void*` of the plugin ABI points to a BufferHandle.
#pragma once

#include <memory>

#include "gpu/device.hpp"

namespace tenon::gpu {

using BufferHandle = std::shared_ptr<Buffer>;

inline Buffer& buffer_of(void* handle) {
  return **static_cast<BufferHandle*>(handle);
}

}  // namespace tenon::gpu
