#include "gpu/backend.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "gpu/binder.hpp"
#include "gpu/long_reductions.hpp"
#include "gpu/self_test.hpp"
#include "os/system.hpp"

namespace tenon::gpu {
namespace {

/// The host and the application take turns between a few sets of buffers, and each set needs its
/// own recording.
constexpr size_t kMostRecordings = 8;

using BufferHandle = std::shared_ptr<Buffer>;

Buffer& buffer_of(void* handle) {
  return **static_cast<BufferHandle*>(handle);
}

/// With a null buffer if the tensor has no memory.
Region start_of(TensorView tensor) {
  void* handle = tensor.raw().buffer;
  return {handle != nullptr ? &buffer_of(handle) : nullptr, tensor.raw().offset};
}

/// A queue, and the place where its kernels report a bad index.
class CheckedStream : public plugin::Stream {
 public:
  explicit CheckedStream(Device& device) : device_(device), queue_(device.create_queue()) {}

  Queue& queue() { return *queue_; }

  Buffer& fault() {
    if (!fault_) {
      report_ = device_.allocate_staging(sizeof(Fault));
      BufferHandle buffer = device_.allocate(sizeof(Fault));
      clear(*buffer);
      fault_ = std::move(buffer);
    }
    return *fault_;
  }

  /// Scratch memory beyond the one buffer that the host provides. The stream's bindings share it.
  Buffer& extra_scratch(size_t index, uint64_t bytes) {
    BufferHandle& buffer = extra_scratch_[index];
    if (!buffer || buffer->bytes() < bytes) {
      buffer.reset();
      buffer = device_.allocate(bytes);
    }
    return *buffer;
  }

  void expect_fault() {
    may_have_fault_ = true;
    is_reported_ = false;
  }

  /// The report rides with the work, so that reading it takes no submission of its own.
  tenon_fence flush() {
    if (may_have_fault_ && report_) {
      queue_->copy(*fault_, *report_, sizeof(Fault));
      is_reported_ = true;
    }
    return last_flush_ = queue_->flush();
  }

  void wait(tenon_fence fence) override {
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
      clear(*fault_);
      if (found.raised == kLoopsCutShort) {
        throw Error(TENON_ERROR_UNSUPPORTED,
                    "the software driver cut a kernel's loops short: it allows one thread about " +
                        std::to_string(device_.limits().max_loop_iterations) +
                        " iterations in all");
      }
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "index " + std::to_string(found.index) +
                                                    " is out of range for an axis of size " +
                                                    std::to_string(found.size));
    }
  }

 private:
  /// What glsl/user_main.glsl raises; a bad index raises 1.
  static constexpr int32_t kLoopsCutShort = 2;

  struct Fault {
    int32_t raised = 0;
    int32_t size = 0;
    int64_t index = 0;
  };

  void clear(Buffer& buffer) {
    const Fault none;
    queue_->upload(std::as_bytes(std::span(&none, 1)), buffer, 0);
  }

  Device& device_;
  std::unique_ptr<Queue> queue_;
  BufferHandle fault_;
  BufferHandle report_;  // a copy in staging memory, if the device has any
  std::map<size_t, BufferHandle> extra_scratch_;
  bool may_have_fault_ = false;
  bool is_reported_ = false;
  tenon_fence last_flush_ = 0;
};

Queue& queue_of(plugin::Stream& stream) {
  return static_cast<CheckedStream&>(stream).queue();
}

class PlannedBinding : public plugin::Binding {
 public:
  PlannedBinding(const Schedule& schedule, Plan plan, Device& device, CheckedStream& stream)
      : schedule_(schedule), plan_(std::move(plan)), device_(device), stream_(stream) {
    if (!plan_.table_words.empty()) {
      const auto bytes = std::as_bytes(std::span(plan_.table_words));
      tables_ = device.allocate(bytes.size());
      stream.queue().upload(bytes, *tables_, 0);
    }
  }

  uint64_t scratch_bytes() const override {
    return device_.limits().keeps_scratch ? plan_.scratch_bytes.front() : 0;
  }

  tenon_fence run(const plugin::Run& run) override {
    run.throw_if_cancelled();
    if (plan_.steps.empty()) {
      return 0;
    }
    const std::vector<BufferHandle> passing_scratch = find_scratch(run);
    Recording& recording = recording_for(run);
    for (size_t index = 0; index < schedule_.inputs.size(); ++index) {
      stream_.queue().refresh(buffer_of(run.input(index).raw().buffer));
    }
    const tenon_fence done = stream_.queue().submit(recording);
    for (size_t index = 0; index < schedule_.outputs.size(); ++index) {
      stream_.queue().publish(buffer_of(run.output(index).raw().buffer));
    }
    if (plan_.checks_indices) {
      stream_.expect_fault();
    }
    if (run.profiling()) {
      stream_.queue().wait(done);
      const std::vector<Interval> timings = recording.timings();
      for (size_t index = 0; index < timings.size(); ++index) {
        const Step& step = plan_.steps[index];
        run.record(step.node, schedule_.kernels[step.kernel].spec.name.c_str(),
                   timings[index].start_ns, timings[index].duration_ns, step.flops);
      }
    }
    return done;
  }

 private:
  struct Recorded {
    std::vector<uint64_t> key;
    std::unique_ptr<Recording> recording;
  };

  /// Sets `scratch_`, and returns the buffers that are for this run alone.
  std::vector<BufferHandle> find_scratch(const plugin::Run& run) {
    std::vector<BufferHandle> passing;
    scratch_.clear();
    for (const uint64_t bytes : plan_.scratch_bytes) {
      if (!device_.limits().keeps_scratch && bytes > 0) {
        scratch_.push_back({passing.emplace_back(device_.allocate(bytes)).get()});
      } else if (scratch_.empty()) {
        scratch_.push_back(start_of(run.scratch()));
      } else {
        scratch_.push_back({&stream_.extra_scratch(scratch_.size(), bytes)});
      }
    }
    return passing;
  }

  Recording& recording_for(const plugin::Run& run) {
    key_.assign(1, run.profiling() ? 1 : 0);
    const auto add_to_key = [this](const Region& start) {
      key_.push_back(start.buffer != nullptr ? start.buffer->id() : 0);
      key_.push_back(start.offset);
    };
    std::for_each(scratch_.begin(), scratch_.end(), add_to_key);
    for (size_t index = 0; index < schedule_.inputs.size(); ++index) {
      add_to_key(start_of(run.input(index)));
    }
    for (size_t index = 0; index < schedule_.outputs.size(); ++index) {
      add_to_key(start_of(run.output(index)));
    }

    const auto known = std::find_if(recordings_.begin(), recordings_.end(),
                                    [this](const Recorded& each) { return each.key == key_; });
    if (known != recordings_.end()) {
      recordings_.splice(recordings_.begin(), recordings_, known);
    } else {
      recordings_.push_front({key_, stream_.queue().record(dispatches(run), run.profiling())});
      if (recordings_.size() > kMostRecordings) {
        recordings_.pop_back();
      }
    }
    return *recordings_.front().recording;
  }

  std::vector<Dispatch> dispatches(const plugin::Run& run) {
    std::vector<Dispatch> list;
    for (const Step& step : plan_.steps) {
      const auto& [spec, pipeline] = schedule_.kernels[step.kernel];
      std::vector<Access> accesses;
      for (size_t slot = 0; slot < step.buffers.size(); ++slot) {
        const bool written = slot < spec.buffers.size() && spec.buffers[slot].written;
        accesses.push_back({region_of(step.buffers[slot], run), written});
      }
      list.push_back({pipeline, std::move(accesses), step.parameters, step.groups, step.flops});
    }
    return list;
  }

  Region region_of(Storage storage, const plugin::Run& run) {
    const auto padded = [](uint64_t bytes) -> uint64_t {
      return round_up(std::max<int64_t>(bytes, 1), 16);
    };
    const auto within = [&](const Region& start, const Allocation& part) -> Region {
      return {start.buffer, start.offset + part.offset, padded(part.bytes)};
    };
    const size_t index = storage.index;
    switch (storage.kind) {
      case Storage::Kind::kWeight:
        return schedule_.weights[index];
      case Storage::Kind::kInput:
        return within(start_of(run.input(index)), {plan_.input_bytes[index]});
      case Storage::Kind::kTable:
        return {tables_.get(), plan_.tables[index].offset, padded(plan_.tables[index].bytes)};
      case Storage::Kind::kFault:
        return {&stream_.fault(), 0, 16};
      default: {
        const Allocation& part = plan_.scratch[index];
        return within(part.output ? start_of(run.output(*part.output)) : scratch_[part.buffer],
                      part);
      }
    }
  }

  const Schedule& schedule_;
  Plan plan_;
  Device& device_;
  CheckedStream& stream_;
  std::vector<Region> scratch_;  // of the current run
  BufferHandle tables_;
  std::list<Recorded> recordings_;  // the latest first
  std::vector<uint64_t> key_;
};

class ScheduledProgram : public plugin::Program {
 public:
  ScheduledProgram(const plugin::Partition& partition, Device& device, plugin::Context context)
      : schedule_(Compiler::compile(partition, device)), device_(device), context_(context) {
    pipelines_.reserve(schedule_.kernels.size());
    for (const Schedule::Kernel& kernel : schedule_.kernels) {
      pipelines_.push_back(kernel.pipeline->shared_from_this());
    }
  }

  std::unique_ptr<plugin::Binding> bind(const plugin::Shapes& shapes,
                                        plugin::Stream* stream) const override {
    Plan plan = Binder::bind(schedule_, shapes, device_);
    check_room_for_scratch(plan.scratch_bytes);
    return std::make_unique<PlannedBinding>(schedule_, std::move(plan), device_,
                                            static_cast<CheckedStream&>(*stream));
  }

 private:
  /// The host counts only the one buffer that it provides. Memory that is never touched costs
  /// nothing, so asking for the whole tells whether its limit allows the others.
  void check_room_for_scratch(const std::vector<uint64_t>& buffers) const {
    if (buffers.size() > 1 || !device_.limits().keeps_scratch) {
      context_.allocate(std::reduce(buffers.begin(), buffers.end()));
    }
  }

  Schedule schedule_;
  std::vector<std::shared_ptr<const Pipeline>> pipelines_;
  Device& device_;
  plugin::Context context_;
};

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
  return std::make_unique<ScheduledProgram>(partition, *device_, context_);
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
