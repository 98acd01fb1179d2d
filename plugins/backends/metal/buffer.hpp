// Memory that the host and the GPU both address, so that a transfer is one memcpy.
#pragma once

#include "gpu/device.hpp"
#include "metal/driver.hpp"

namespace tenon::metal {

class Buffer : public gpu::Buffer {
 public:
  Buffer(driver::Gpu& gpu, const gpu::Limits& limits, uint64_t bytes);

  uint64_t bytes() const override { return bytes_; }
  driver::Buffer& storage() { return *storage_; }

 private:
  uint64_t bytes_;
  std::unique_ptr<driver::Buffer> storage_;
};

inline driver::Buffer& storage_of(gpu::Buffer& buffer) {
  return static_cast<Buffer&>(buffer).storage();
}

}  // namespace tenon::metal
