#include "core/plan/workspace.hpp"

#include <algorithm>
#include <utility>

#include "core/graph/evaluate.hpp"

namespace tenon {
namespace {

constexpr size_t kMaxRetiredBuffers = 16;

}  // namespace

Lane::Lane(Backend& backend) : backend_(backend.shared_from_this()) {
  if (backend.table().create_stream != nullptr) {
    check(backend.table().create_stream(backend.instance(), &stream_));
  }
}

Lane::~Lane() {
  if (stream_ != nullptr) {
    backend_->table().destroy_stream(stream_);
  }
}

void Lane::flush() {
  if (backend_->interop() == nullptr) {
    return wait();
  }
  tenon_fence done = 0;
  check(backend_->interop()->flush(backend_->instance(), stream_, &done));
  queued(done);
}

void Lane::wait() {
  const tenon_fence fence = std::exchange(pending_, 0);
  if (fence != 0 && backend_->table().wait != nullptr) {
    check(backend_->table().wait(stream_, fence));
  }
}

Lane& Workspace::lane(Backend& backend) {
  for (Lane& lane : lanes_) {
    if (&lane.backend() == &backend) {
      return lane;
    }
  }
  return lanes_.emplace_back(backend);
}

void Workspace::on_every_lane(void (Lane::*action)()) {
  std::exception_ptr first_error;
  for (Lane& lane : lanes_) {
    try {
      (lane.*action)();
    } catch (...) {
      first_error = first_error ? first_error : std::current_exception();
    }
  }
  if (first_error) {
    std::rethrow_exception(first_error);
  }
}

void Workspace::flush() {
  on_every_lane(&Lane::flush);
}

void Workspace::finish() {
  const std::vector<std::shared_ptr<Buffer>> retired = std::exchange(retired_, {});
  on_every_lane(&Lane::wait);
}

void Workspace::retire(std::shared_ptr<Buffer>& place) {
  if (place->device != nullptr && place->device->interop() == nullptr) {
    retired_.push_back(place);
  }
  counters_.reserved_bytes -= place->capacity;
  place.reset();
  if (retired_.size() > kMaxRetiredBuffers) {
    finish();
  }
}

template <class Allocate>
std::shared_ptr<Buffer> Workspace::acquire_with(Slot& slot, size_t bytes, Allocate allocate) {
  size_t wanted = bytes;
  auto* place = std::find_if(slot.buffers.begin(), slot.buffers.end(),
                             [](const auto& buffer) { return buffer.use_count() <= 1; });
  if (place == slot.buffers.end()) {
    // All are shared. The oldest is left to those who hold it.
    std::rotate(slot.buffers.begin(), slot.buffers.begin() + 1, slot.buffers.end());
    place = &slot.buffers.back();
  } else if (*place && (*place)->capacity >= bytes) {
    return *place;
  } else if (*place) {
    // What has grown once, such as a key-value cache, tends to grow again.
    wanted = std::max(bytes, (*place)->capacity + (*place)->capacity / 4);
  }
  if (*place) {
    retire(*place);
  }
  try {
    *place = allocate(wanted);
  } catch (const std::exception&) {
    if (wanted == bytes) {
      throw;
    }
    *place = allocate(bytes);
  }
  ++counters_.allocations;
  counters_.reserved_bytes += (*place)->capacity;
  return *place;
}

std::shared_ptr<Buffer> Workspace::acquire(Slot& slot, Backend* memory, size_t bytes) {
  return acquire_with(slot, bytes, [memory](size_t size) { return allocate_in(memory, size); });
}

std::shared_ptr<Buffer> Workspace::acquire_staging(Slot& slot, Backend* device, size_t bytes) {
  return acquire_with(slot, bytes, [device](size_t size) {
    return device != nullptr ? allocate_staging(*device, size) : allocate_host(size);
  });
}

std::shared_ptr<Buffer> Workspace::scratch(Backend* memory, size_t bytes) {
  for (auto& [owner, slot] : scratch_) {
    if (owner == memory) {
      return acquire(slot, memory, bytes);
    }
  }
  return acquire(scratch_.emplace_back(memory, Slot()).second, memory, bytes);
}

void Workspace::copy(const Tensor& from, const Tensor& to) {
  Backend* source = from.device();
  Backend* target = to.device();
  if (from.bytes() == 0) {
    return;
  }
  Backend* device = source != nullptr ? source : target;
  if (device == nullptr) {
    to.copy_from({from.data(), from.bytes()});
  } else if (copy_handle(*device, from) != nullptr && copy_handle(*device, to) != nullptr) {
    counters_.transfers += source != target ? 1 : 0;
    check(device->interop()->copy(device->instance(), lane(*device).stream(),
                                  copy_handle(*device, from), copy_handle(*device, to),
                                  to.bytes()));
  } else if (source != nullptr && target != nullptr) {
    copy(on_host(from), to);
  } else if (source != nullptr) {
    ++counters_.transfers;
    check(source->table().memory->download(source->instance(), lane(*source).stream(),
                                           from.buffer()->handle, 0, to.data(), to.bytes()));
  } else {
    ++counters_.transfers;
    check(target->table().memory->upload(target->instance(), lane(*target).stream(), from.data(),
                                         to.buffer()->handle, 0, to.bytes()));
  }
}

Tensor Workspace::on_host(const Tensor& tensor) {
  if (tensor.device() == nullptr) {
    return tensor;
  }
  Tensor result(tensor.dtype(), tensor.dims());
  copy(tensor, result);
  return result;
}

void Workspace::trim(uint64_t kept_bytes) {
  scratch_.clear();
  lanes_.clear();
  counters_.reserved_bytes = kept_bytes;
}

void Workspace::begin_run() {
  timings_.clear();
  if (profiling_) {
    run_start_ = std::chrono::steady_clock::now();
  }
}

void Workspace::throw_if_cancelled() const {
  if (cancelled()) {
    fail(TENON_ERROR_CANCELLED, "the run was cancelled");
  }
}

uint64_t Workspace::next_seed() {
  return mix_seed(seed_, seeds_drawn_++);
}

uint64_t Workspace::elapsed_ns() const {
  if (!profiling_) {
    return 0;
  }
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - run_start_).count();
}

const char* Workspace::intern(std::string_view text) {
  const auto found = names_.find(text);
  return (found != names_.end() ? found : names_.emplace(text).first)->c_str();
}

void Workspace::charge_for_timings() {
  if (timings_.capacity() == charged_timings_) {
    return;
  }
  try {
    timings_charge_.add((timings_.capacity() - charged_timings_) * sizeof(tenon_timing));
    charged_timings_ = timings_.capacity();
  } catch (const Error&) {
    // Kept, they would leave no memory for the rest of the runtime.
    timings_ = std::vector<tenon_timing>();
    timings_charge_ = {};
    charged_timings_ = 0;
    throw;
  }
}

void Workspace::record(const Node& node, std::string_view backend, std::string_view kernel,
                       uint64_t start_ns, uint64_t duration_ns, uint64_t flops) {
  if (profiling_) {
    timings_.push_back({sizeof(tenon_timing), node.name.c_str(), node.op->name.c_str(),
                        intern(backend), intern(kernel), start_ns, duration_ns, flops});
  }
}

}  // namespace tenon
