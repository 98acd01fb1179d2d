// A queue, and the place where its kernels report a bad index.
#pragma once

#include <map>
#include <memory>

#include "gpu/buffer_handle.hpp"

namespace tenon::gpu {

class CheckedStream : public plugin::Stream {
 public:
  explicit CheckedStream(Device& device) : device_(device), queue_(device.create_queue()) {}

  Queue& queue() { return *queue_; }
  /// The memory behind Binder::fault.
  Buffer& fault();
  /// Scratch memory beyond the one buffer that the host provides. The stream's bindings share it.
  Buffer& extra_scratch(size_t index, uint64_t bytes);

  /// Says that the work just submitted may raise a fault, which the next `wait` then throws.
  void expect_fault();
  tenon_fence flush();
  void wait(tenon_fence fence) override;

 private:
  void clear_fault(Buffer& buffer);

  Device& device_;
  std::unique_ptr<Queue> queue_;
  BufferHandle fault_;
  BufferHandle report_;  // a copy in staging memory, if the device has any
  std::map<size_t, BufferHandle> extra_scratch_;
  bool may_have_fault_ = false;
  bool is_reported_ = false;
  tenon_fence last_flush_ = 0;
};

}  // namespace tenon::gpu
