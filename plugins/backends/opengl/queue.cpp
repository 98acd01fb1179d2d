#include "opengl/queue.hpp"

#include <algorithm>
#include <utility>

#include "gpu/parallel.hpp"
#include "gpu/sizes.hpp"
#include "gpu/tensor.hpp"
#include "opengl/recording.hpp"

namespace tenon::opengl {
namespace {

constexpr size_t kMostRunning = 64;

}  // namespace

Queue::~Queue() {
  if (!running_.empty()) {
    context_.discard([fences = std::move(running_)](const Gl& gl) {
      std::for_each(fences.begin(), fences.end(), gl.DeleteSync);
    });
  }
}

void Queue::enqueue_copy(Address from, Address to, uint64_t bytes) {
  context_.run("copy a tensor", [&](const Gl& gl) { copy_bytes(gl, from, to, bytes); });
  is_open_ = true;
}

uint64_t Queue::reserve_upload(uint64_t bytes) {
  constexpr uint64_t kCacheLine = 64;
  const uint64_t needed = uploads_used_ + bytes;
  if (uploads_ == nullptr || needed > uploads_->bytes()) {
    finish();
    if (const uint64_t size = gpu::staging_size(needed); !uploads_ || size > uploads_->bytes()) {
      uploads_ = std::make_unique<Buffer>(context_, size, Buffer::Use::kStaging);
    }
  }
  return std::exchange(uploads_used_, gpu::round_up(uploads_used_ + bytes, kCacheLine));
}

void Queue::upload(std::span<const std::byte> from, gpu::Buffer& to, uint64_t offset) {
  const Address target = start_of(to) + offset;
  if (!has_staging()) {
    return context_.run("upload a tensor", [&](const Gl& gl) {
      gl.BindBuffer(GL_COPY_WRITE_BUFFER, target.name);
      gl.BufferSubData(GL_COPY_WRITE_BUFFER, target.offset, from.size(), from.data());
    });
  }
  const uint64_t piece = gpu::staging_size(from.size());
  for (uint64_t done = 0; done < from.size(); done += piece) {
    const uint64_t bytes = std::min<uint64_t>(from.size() - done, piece);
    const uint64_t staged = reserve_upload(bytes);
    gpu::copy_on_host(uploads_->mapped() + staged, from.data() + done, bytes);
    enqueue_copy(uploads_->start() + staged, target + done, bytes);
  }
}

void Queue::download(gpu::Buffer& from, uint64_t offset, std::span<std::byte> to) {
  const Address source = start_of(from) + offset;
  if (to.empty()) {
    return;
  }
  if (!has_staging()) {
    return download_by_mapping(source, to);
  }
  const uint64_t piece = gpu::staging_size(to.size());
  if (downloads_ == nullptr || downloads_->bytes() < piece) {
    downloads_ = std::make_unique<Buffer>(context_, piece, Buffer::Use::kStaging);
  }
  for (uint64_t done = 0; done < to.size(); done += piece) {
    const uint64_t bytes = std::min<uint64_t>(to.size() - done, piece);
    context_.run("download a tensor", [&](const Gl&) {
      enqueue_copy(source + done, downloads_->start(), bytes);
      finish();
    });
    gpu::copy_on_host(to.data() + done, downloads_->mapped(), bytes);
  }
}

void Queue::download_by_mapping(Address from, std::span<std::byte> to) {
  context_.run("download a tensor", [&](const Gl& gl) {
    gl.BindBuffer(GL_COPY_READ_BUFFER, from.name);
    const auto* mapped = static_cast<const std::byte*>(
        gl.MapBufferRange(GL_COPY_READ_BUFFER, from.offset, to.size(), GL_MAP_READ_BIT));
    if (mapped != nullptr) {
      gpu::copy_on_host(to.data(), mapped, to.size());
    }
    if (mapped == nullptr || gl.UnmapBuffer(GL_COPY_READ_BUFFER) == GL_FALSE) {
      throw Error(TENON_ERROR_DEVICE, "could not download a tensor: the driver did not map it");
    }
  });
}

void Queue::copy(gpu::Buffer& from, gpu::Buffer& to, uint64_t bytes) {
  enqueue_copy(start_of(from), start_of(to), bytes);
}

void Queue::refresh(gpu::Buffer& buffer) {
  static_cast<Buffer&>(buffer).refresh();
}

void Queue::publish(gpu::Buffer& buffer) {
  static_cast<Buffer&>(buffer).publish();
  is_open_ = true;
}

void Queue::synchronise(plugin::Native /*sync*/) {
  throw Error(TENON_ERROR_UNSUPPORTED,
              "the opengl backend takes no `sync`: a context's commands take effect in order");
}

std::unique_ptr<gpu::Recording> Queue::record(std::span<const gpu::Dispatch> dispatches,
                                              bool timed) {
  return std::make_unique<Recording>(context_, limits_, dispatches, timed);
}

/// Without a limit, a long Loop would pile up fences, and work that cannot be cancelled.
void Queue::limit_lead() {
  if (running_.size() > kMostRunning) {
    wait(last_fence() - kMostRunning / 2);
  }
}

tenon_fence Queue::submit(gpu::Recording& recording) {
  limit_lead();
  context_.run("run the kernels", [&](const Gl& gl) {
    static_cast<const Recording&>(recording).replay(gl);
    add_fence(gl);
  });
  return last_fence();
}

void Queue::add_fence(const Gl& gl) {
  running_.reserve(std::max(running_.size() + 1, kMostRunning));  // before there is one to lose
  if (GLsync fence = gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0)) {
    running_.push_back(fence);
    is_open_ = false;
  }
  gl.Flush();
}

tenon_fence Queue::flush() {
  if (is_open_) {
    context_.run("start the work", [this](const Gl& gl) { add_fence(gl); });
  }
  limit_lead();
  return running_.empty() ? 0 : last_fence();
}

void Queue::wait(tenon_fence fence) {
  constexpr GLuint64 kPatienceNs = 1'000'000'000;
  while (completed_ < fence && !running_.empty()) {
    // Each return to `run` checks that the context is still alive.
    context_.run("finish the work", [this](const Gl& gl) {
      if (gl.ClientWaitSync(running_.front(), 0, kPatienceNs) != GL_TIMEOUT_EXPIRED) {
        gl.DeleteSync(running_.front());
        running_.erase(running_.begin());
        ++completed_;
      }
    });
  }
  if (running_.empty() && !is_open_) {
    uploads_used_ = 0;
  }
}

void Queue::finish() {
  wait(flush());
}

}  // namespace tenon::opengl
