#include "gpu/program.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <utility>

#include "gpu/binder.hpp"
#include "gpu/buffer_handle.hpp"
#include "gpu/checked_stream.hpp"

namespace tenon::gpu {
namespace {

/// The host and the application take turns between a few sets of buffers, and each set needs its
/// own recording.
constexpr size_t kMostRecordings = 8;

/// With a null buffer if the tensor has no memory.
Region start_of(TensorView tensor) {
  void* handle = tensor.raw().buffer;
  return {handle != nullptr ? &buffer_of(handle) : nullptr, tensor.raw().offset};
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

}  // namespace

std::unique_ptr<plugin::Program> compile_program(const plugin::Partition& partition, Device& device,
                                                 plugin::Context context) {
  return std::make_unique<ScheduledProgram>(partition, device, context);
}

}  // namespace tenon::gpu
