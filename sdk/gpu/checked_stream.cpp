#include "gpu/checked_stream.hpp"

#include <cstring>
#include <string>
#include <utility>

namespace tenon::gpu {
namespace {

/// What glsl/user_main.glsl raises; a bad index raises 1.
constexpr int32_t kLoopsCutShort = 2;

struct Fault {
  int32_t raised = 0;
  int32_t size = 0;
  int64_t index = 0;
};

[[noreturn]] void throw_fault(const Fault& fault, const Limits& limits) {
  if (fault.raised == kLoopsCutShort) {
    throw Error(TENON_ERROR_UNSUPPORTED,
                "the software driver cut a kernel's loops short: it allows one thread about " +
                    std::to_string(limits.max_loop_iterations) + " iterations in all");
  }
  throw Error(TENON_ERROR_INVALID_ARGUMENT, "index " + std::to_string(fault.index) +
                                                " is out of range for an axis of size " +
                                                std::to_string(fault.size));
}

}  // namespace

Buffer& CheckedStream::fault() {
  if (!fault_) {
    report_ = device_.allocate_staging(sizeof(Fault));
    BufferHandle buffer = device_.allocate(sizeof(Fault));
    clear_fault(*buffer);
    fault_ = std::move(buffer);
  }
  return *fault_;
}

Buffer& CheckedStream::extra_scratch(size_t index, uint64_t bytes) {
  BufferHandle& buffer = extra_scratch_[index];
  if (!buffer || buffer->bytes() < bytes) {
    buffer.reset();
    buffer = device_.allocate(bytes);
  }
  return *buffer;
}

void CheckedStream::expect_fault() {
  may_have_fault_ = true;
  is_reported_ = false;
}

/// The report rides with the work, so that reading it takes no submission of its own.
tenon_fence CheckedStream::flush() {
  if (may_have_fault_ && report_) {
    queue_->copy(*fault_, *report_, sizeof(Fault));
    is_reported_ = true;
  }
  return last_flush_ = queue_->flush();
}

void CheckedStream::wait(tenon_fence fence) {
  queue_->wait(fence);
  if (!std::exchange(may_have_fault_, false)) {
    return;
  }
  Fault found;
  if (is_reported_ && fence >= last_flush_) {
    std::memcpy(&found, report_->mapped(), sizeof(Fault));
  } else {
    queue_->download(fault(), 0, std::as_writable_bytes(std::span(&found, 1)));
  }
  if (found.raised != 0) {
    clear_fault(*fault_);
    throw_fault(found, device_.limits());
  }
}

void CheckedStream::clear_fault(Buffer& buffer) {
  const Fault none;
  queue_->upload(std::as_bytes(std::span(&none, 1)), buffer, 0);
}

}  // namespace tenon::gpu
