#include "gpu/backend.hpp"

#include <string>
#include <utility>

#include "gpu/buffer_handle.hpp"
#include "gpu/checked_stream.hpp"
#include "gpu/long_reductions.hpp"
#include "gpu/program.hpp"
#include "gpu/self_test.hpp"
#include "os/system.hpp"

namespace tenon::gpu {
namespace {

Queue& queue_of(plugin::Stream& stream) {
  return static_cast<CheckedStream&>(stream).queue();
}

/// An axis of unknown size counts as 1.
double least_bytes(Operand operand) {
  auto bytes = static_cast<double>(cell_bytes(operand.dtype()));
  for (const int64_t size : operand.dims()) {
    bytes *= size < 0 ? 1 : static_cast<double>(size);
  }
  return bytes;
}

}  // namespace

Refusal Backend::claim(Node node) const {
  const Operator* entry = find_operator(node);
  if (entry == nullptr || node.is_data_dependent()) {
    return "no kernel for this operator";
  }
  const uint64_t reach = device_->limits().max_region_bytes;
  for (const Operand operand : data_operands(node)) {
    const bool is_split =
        entry->splits_weight != nullptr && entry->splits_weight(node, operand, reach);
    if (least_bytes(operand) > static_cast<double>(reach) && !is_split) {
      return "'" + std::string(operand.name()) + "' is larger than the " + std::to_string(reach) +
             " bytes that the device's kernels reach";
    }
  }
  Refusal refusal = entry->claim(node);
  if (!refusal && entry->check_limits != nullptr) {
    refusal = entry->check_limits(node, device_->limits());
  }
  return refusal ? refusal : refuse_long_reduction(node, device_->limits());
}

std::unique_ptr<plugin::Program> Backend::compile(const plugin::Partition& partition) {
  const std::shared_lock lock(compiling_);
  return compile_program(partition, *device_, context_);
}

std::unique_ptr<plugin::Stream> Backend::create_stream() {
  return std::make_unique<CheckedStream>(*device_);
}

void Backend::self_test() {
  const std::shared_lock lock(compiling_);
  check_known_answers(*device_);
}

void Backend::trim() {
  {
    const std::lock_guard lock(spare_mutex_);
    spare_queue_.reset();
  }
  const std::lock_guard lock(compiling_);
  device_->trim();
}

std::string Backend::identity() const {
  std::string name;
  for (const plugin::Device& candidate : devices()) {
    name = candidate.selected ? candidate.name : name;
  }
  return name + " with driver " + driver_version();
}

std::string Backend::driver_version() const {
  return os::system_release();
}

void* Backend::allocate(uint64_t bytes) {
  return new BufferHandle(device_->allocate(bytes));
}

void Backend::release(void* buffer) noexcept {
  delete static_cast<BufferHandle*>(buffer);
}

template <class Transfer>
void Backend::on_queue(plugin::Stream* stream, Transfer transfer) {
  if (stream != nullptr) {
    return transfer(queue_of(*stream));
  }
  const std::lock_guard lock(spare_mutex_);
  // A queue that has failed is not kept.
  std::unique_ptr<Queue> queue = spare_queue_ ? std::move(spare_queue_) : device_->create_queue();
  transfer(*queue);
  queue->flush();
  spare_queue_ = std::move(queue);
}

void Backend::upload(plugin::Stream* stream, std::span<const std::byte> from, void* buffer,
                     uint64_t offset) {
  on_queue(stream, [&](Queue& queue) {
    queue.refresh(buffer_of(buffer));  // the rest of a mirror is published too
    queue.upload(from, buffer_of(buffer), offset);
    queue.publish(buffer_of(buffer));
  });
}

void Backend::download(plugin::Stream* stream, void* buffer, uint64_t offset,
                       std::span<std::byte> to) {
  on_queue(stream, [&](Queue& queue) {
    queue.refresh(buffer_of(buffer));
    queue.download(buffer_of(buffer), offset, to);
  });
}

tenon_fence Backend::flush(plugin::Stream& stream) {
  return static_cast<CheckedStream&>(stream).flush();
}

void Backend::copy(plugin::Stream& stream, void* from, void* to, uint64_t bytes) {
  Queue& queue = queue_of(stream);
  queue.refresh(buffer_of(from));
  queue.copy(buffer_of(from), buffer_of(to), bytes);
  queue.publish(buffer_of(to));
}

plugin::Staging Backend::allocate_staging(uint64_t bytes) {
  const BufferHandle buffer = device_->allocate_staging(bytes);
  return buffer ? plugin::Staging{new BufferHandle(buffer), buffer->mapped()} : plugin::Staging();
}

void* Backend::import_buffer(plugin::Native native, TensorView shape) {
  return new BufferHandle(device_->import_buffer(native, shape));
}

void Backend::export_buffer(void* buffer, plugin::Native native) {
  device_->export_buffer(buffer_of(buffer), native);
}

void Backend::synchronise(plugin::Stream& stream, plugin::Native native) {
  queue_of(stream).synchronise(native);
}

}  // namespace tenon::gpu
