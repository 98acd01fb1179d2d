#include "vulkan/queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "gpu/parallel.hpp"
#include "gpu/sizes.hpp"
#include "vulkan/demand.hpp"
#include "vulkan/imports.hpp"
#include "vulkan/recording.hpp"

namespace tenon::vulkan {
namespace {

using gpu::kMostStagingBytes;
using gpu::staging_size;
/// What one thread copies at a time, and the least that is worth a submission of its own.
constexpr uint64_t kShareBytes = uint64_t{1} << 20;
constexpr uint64_t kChunkBytes = uint64_t{4} << 20;
/// How many submissions the host may be ahead of the device.
constexpr tenon_fence kLongestLead = 16;

constexpr VkPipelineStageFlags kCopies = VK_PIPELINE_STAGE_TRANSFER_BIT;

Semaphores checked_semaphores(const Connection& connection, const tenon_vulkan_semaphore* first,
                              uint32_t count) {
  Semaphores semaphores;
  for (uint32_t index = 0; index < count; ++index) {
    demand(first != nullptr && first[index].semaphore != VK_NULL_HANDLE,
           "a semaphore's handle is null");
    demand(
        first[index].value == 0 || connection.has_timeline_semaphores(),
        "a semaphore has a value, but the device's create_info does not enable timelineSemaphore");
    semaphores.handles.push_back(first[index].semaphore);
    semaphores.values.push_back(first[index].value);
    semaphores.stages.push_back(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  }
  return semaphores;
}

}  // namespace

void Queue::copy_range(gpu::Buffer& from, gpu::Buffer& to, VkBufferCopy range) {
  const tenon_vulkan_buffer& source = range_of(from);
  const tenon_vulkan_buffer& target = range_of(to);
  require_usage(source, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  require_usage(target, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const auto conflicts = [&](const Touched& earlier) {
    return earlier.buffer == target.buffer || (earlier.written && earlier.buffer == source.buffer);
  };
  if (!timeline_.is_recording()) {
    touched_.clear();
  } else if (std::any_of(touched_.begin(), touched_.end(), conflicts)) {
    connection_.barrier(timeline_.commands(), kCopies, kCopies);
    touched_.clear();
  }
  touched_.insert(touched_.end(), {{source.buffer, false}, {target.buffer, true}});
  timeline_.keep(from.shared_from_this());
  timeline_.keep(to.shared_from_this());

  VkCommandBuffer commands = timeline_.commands();
  range.srcOffset += source.offset;
  range.dstOffset += target.offset;
  connection_.api().vkCmdCopyBuffer(commands, source.buffer, target.buffer, 1, &range);
  if (to.mapped() != nullptr) {
    connection_.barrier(commands, kCopies, VK_PIPELINE_STAGE_HOST_BIT);
  }
}

void Queue::copy(gpu::Buffer& from, gpu::Buffer& to, uint64_t bytes) {
  copy_range(from, to, {0, 0, bytes});
}

uint64_t Queue::reserve_upload(uint64_t bytes) {
  constexpr uint64_t kCacheLine = 64;
  UploadBlock& block = uploads_.front();
  if (timeline_.has_completed(block.last_use)) {
    block.used = 0;
  }
  const uint64_t needed = block.used + bytes;
  if (needed > kMostStagingBytes) {
    if (block.last_use > timeline_.last_sent()) {
      timeline_.send();
    }
    std::swap(block, uploads_.back());
    timeline_.wait(block.last_use);
    block.used = 0;
  }
  if (block.buffer == nullptr || block.used + bytes > block.buffer->bytes()) {
    block = {std::make_shared<Buffer>(connection_, staging_size(needed), Buffer::Use::kUploads)};
  }
  return std::exchange(block.used, block.used + (bytes + kCacheLine - 1) / kCacheLine * kCacheLine);
}

/// One core copies several times more slowly than the bus. So many cores copy, and the device
/// starts on each chunk as soon as that is staged.
void Queue::upload_block(std::span<const std::byte> from, gpu::Buffer& to, uint64_t offset) {
  const uint64_t staged = reserve_upload(from.size());
  UploadBlock& block = uploads_.front();
  std::mutex mutex;
  std::vector<bool> is_staged((from.size() + kShareBytes - 1) / kShareBytes);
  uint64_t queued = 0;
  gpu::run_in_parallel(is_staged.size(), [&](size_t share) {
    const uint64_t begin = share * kShareBytes;
    std::memcpy(block.buffer->mapped() + staged + begin, from.data() + begin,
                std::min<uint64_t>(kShareBytes, from.size() - begin));

    const std::lock_guard lock(mutex);
    is_staged[share] = true;
    const auto shares = std::find(is_staged.begin(), is_staged.end(), false) - is_staged.begin();
    const uint64_t ready = std::min<uint64_t>(shares * kShareBytes, from.size());
    if (ready == from.size() || ready - queued >= kChunkBytes) {
      copy_range(*block.buffer, to, {staged + queued, offset + queued, ready - queued});
      block.last_use = timeline_.next();
      queued = ready;
      if (ready < from.size()) {
        timeline_.send();
      }
    }
  });
}

void Queue::upload(std::span<const std::byte> from, gpu::Buffer& to, uint64_t offset) {
  for (uint64_t done = 0; done < from.size(); done += kMostStagingBytes) {
    upload_block(from.subspan(done, std::min<uint64_t>(from.size() - done, kMostStagingBytes)), to,
                 offset + done);
  }
}

void Queue::download(gpu::Buffer& from, uint64_t offset, std::span<std::byte> to) {
  const uint64_t size = staging_size(to.size());
  if (downloads_ == nullptr || downloads_->bytes() < size) {
    downloads_ = std::make_shared<Buffer>(connection_, size, Buffer::Use::kStaging);
  }
  for (uint64_t done = 0; done < to.size(); done += size) {
    const uint64_t bytes = std::min<uint64_t>(to.size() - done, size);
    copy_range(from, *downloads_, {offset + done, 0, bytes});
    finish();
    gpu::copy_on_host(to.data() + done, downloads_->mapped(), bytes);
  }
}

void Queue::refresh(gpu::Buffer& buffer) {
  if (const auto* mirror = dynamic_cast<const ImageMirror*>(&buffer)) {
    timeline_.keep(buffer.shared_from_this());
    mirror->record_read(timeline_.commands());
  }
}

void Queue::publish(gpu::Buffer& buffer) {
  if (const auto* mirror = dynamic_cast<const ImageMirror*>(&buffer)) {
    timeline_.keep(buffer.shared_from_this());
    mirror->record_write(timeline_.commands());
  }
}

std::unique_ptr<gpu::Recording> Queue::record(std::span<const gpu::Dispatch> dispatches,
                                              bool timed) {
  return std::make_unique<Recording>(connection_, *this, dispatches, timed);
}

/// Without a limit, a long Loop would pile up work that cannot be cancelled.
void Queue::limit_lead() {
  const tenon_fence sent = timeline_.last_sent();
  // The application may mean to signal what the device waits for only once `submit` has returned.
  if (!timeline_.has_completed(sent) && sent > kLongestLead && !signals_) {
    timeline_.wait(sent - kLongestLead);
  }
}

tenon_fence Queue::submit(gpu::Recording& recording) {
  auto& work = static_cast<Recording&>(recording);
  limit_lead();
  for (VkCommandBuffer piece : work.pieces(!timeline_.has_completed(work.last_use))) {
    if (timeline_.has_recorded_work()) {
      timeline_.send();
    }
    for (const std::weak_ptr<gpu::Buffer>& buffer : work.buffers()) {
      timeline_.keep(std::shared_ptr(buffer));
    }
    timeline_.add(piece);
    work.last_use = timeline_.next();
  }
  return work.last_use;
}

void Queue::synchronise(plugin::Native native) {
  connection_.require_shared();
  const auto sync = native.as<tenon_vulkan_sync>(TENON_VULKAN_SYNC, "tenon_vulkan_sync");
  Semaphores waits = checked_semaphores(connection_, sync.waits, sync.wait_count);
  signals_ = checked_semaphores(connection_, sync.signals, sync.signal_count);
  timeline_.waits() = std::move(waits);
}

tenon_fence Queue::flush() {
  const bool is_new = timeline_.has_unsent_work() || timeline_.last_sent() > handed_over_;
  if (is_new && connection_.is_shared()) {
    connection_.barrier(timeline_.commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                        VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
  }
  if (const std::optional<Semaphores> signals = std::exchange(signals_, {})) {
    timeline_.send(*signals);
  } else if (timeline_.has_unsent_work()) {
    timeline_.send();
  }
  return handed_over_ = timeline_.last_sent();
}

void Queue::wait(tenon_fence fence) {
  timeline_.wait(fence);
  connection_.instance().throw_findings();
}

void Queue::finish() {
  wait(timeline_.next());
}

}  // namespace tenon::vulkan
