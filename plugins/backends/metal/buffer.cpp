#include "metal/buffer.hpp"

#include <fmt/core.h>

#include "gpu/sizes.hpp"

namespace tenon::metal {

Buffer::Buffer(driver::Gpu& gpu, const gpu::Limits& limits, uint64_t bytes)
    : bytes_(gpu::padded_size(bytes, limits)), storage_(gpu.allocate(bytes_)) {
  if (storage_ == nullptr) {
    throw Error(TENON_ERROR_OUT_OF_MEMORY,
                fmt::format("the device has no room for a buffer of {} bytes", bytes_));
  }
}

}  // namespace tenon::metal
