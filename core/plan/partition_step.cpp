// The step that hands a partition to a backend plugin, and the calls that it can make back.
#include "core/plan/buffer_check.hpp"
#include "core/plan/frame.hpp"
#include "core/plan/programs.hpp"
#include "core/plan/steps.hpp"
#include "core/runtime/host.hpp"

struct tenon_run {
  const tenon::Step& step;
  tenon::Frame& frame;
  uint64_t start_ns;
  /// Null unless buffers are checked.
  tenon::BufferCheck* check;
};

namespace tenon {
namespace {

class PartitionStep : public Step {
 public:
  PartitionStep(const BackendChoice& choice, std::shared_ptr<PartitionView> partition,
                const PlanOptions& options)
      : Step(Kind::kPartition, choice.name),
        backend_(choice.backend),
        partition_(partition),
        programs_(choice.backend, std::move(partition), options.shape_cache) {
    nodes = partition_->nodes();
  }

  std::unique_ptr<StepBinding> bind(Frame& frame) const override {
    Ints sizes;
    const std::vector<tenon_tensor> views = bound_operands(frame, sizes);
    partition_->check_ids(views);
    auto bound =
        std::make_unique<Bound>(programs_.program_for(frame), backend_->table().destroy_binding);
    for (const tenon_operand* output : std::span(partition_->raw().outputs, writes.size())) {
      if (!is_data_dependent()) {
        const std::span dims = TensorView(views[output->index]).dims();
        bound->output_dims.emplace_back(dims.begin(), dims.end());
      }
    }
    bound->inputs.resize(reads.size());
    bound->outputs.resize(writes.size());

    void* handle = nullptr;
    void* stream = frame.workspace().lane(*backend_).stream();
    check_call(backend_->table().bind(bound->program->handle(), stream, views.data(),
                                      &bound->scratch_bytes, &handle));
    bound->handle.reset(handle);
    return bound;
  }

  void run(Frame& frame, StepBinding* binding) const override {
    auto& bound = static_cast<Bound&>(*binding);
    Workspace& workspace = frame.workspace();
    for (size_t input = 0; input < reads.size(); ++input) {
      bound.inputs[input] = frame[reads[input]].tensor.view().raw();
    }
    for (size_t output = 0; output < bound.output_dims.size(); ++output) {
      bound.outputs[output] =
          frame.allocate(writes[output], bound.output_dims[output]).view().raw();
    }
    const std::shared_ptr<Buffer> scratch =
        workspace.scratch(backend_->memory(), bound.scratch_bytes);
    const auto scratch_size = static_cast<int64_t>(bound.scratch_bytes);

    tenon_run run{*this, frame, workspace.elapsed_ns(), nullptr};
    tenon_run_args args{
        .size = sizeof(tenon_run_args),
        .profiling = workspace.profiling() ? 1 : 0,
        .run = &run,
        .inputs = bound.inputs.data(),
        .outputs = bound.outputs.data(),
        .scratch = {TENON_UINT8, 1, &scratch_size, scratch->data, scratch->handle, 0},
    };
    std::optional<BufferCheck> buffer_check;
    if (frame.plan().check_buffers) {
      run.check = &buffer_check.emplace(workspace, backend_->memory());
      use_stand_ins(frame, bound, *buffer_check);
      args.scratch = buffer_check->scratch(scratch_size);
    }
    const size_t timings_before = workspace.timings().size();
    tenon_fence done = 0;
    check_call(backend_->table().run(bound.handle.get(), &args, &done));
    Lane& lane = workspace.lane(*backend_);
    lane.queued(done);
    // Only transfers take their turn in the stream, and host memory needs none.
    if (backend_->memory() == nullptr || workspace.profiling()) {
      lane.wait();
    }
    if (workspace.timings().size() == timings_before) {
      workspace.record(*nodes.front(), backend, "partition", run.start_ns,
                       workspace.elapsed_ns() - run.start_ns);
    }
    workspace.charge_for_timings();
    if (buffer_check) {
      check_call(guarded([&] { buffer_check->finish(); }));
    }
    if (is_data_dependent()) {
      check_outputs_allocated(frame);
    }
  }

  void trim() const override { programs_.trim(); }

 private:
  struct Bound : StepBinding {
    Bound(std::shared_ptr<const Program> bound_program, void(TENON_CALL* destroy)(void*))
        : program(std::move(bound_program)), handle(nullptr, destroy) {}

    std::shared_ptr<const Program> program;
    PluginObject handle;
    uint64_t scratch_bytes = 0;
    std::vector<Ints> output_dims;
    std::vector<tenon_tensor> inputs;
    std::vector<tenon_tensor> outputs;
  };

  bool is_data_dependent() const { return nodes.front()->op->has(kDataDependent); }

  /// Each has elements only if the host knows them now. All their dimensions lie in `sizes`, since
  /// an allocation for each would be a large part of the cost of a new shape.
  std::vector<tenon_tensor> bound_operands(Frame& frame, Ints& sizes) const {
    std::vector<tenon_tensor> operands;
    operands.reserve(partition_->operands().size());
    for (const Value* value : partition_->operands()) {
      const Fact& fact = frame.fact(*value);
      tenon_tensor& operand = operands.emplace_back();
      operand.dtype = static_cast<tenon_dtype>(fact.type.dtype);
      operand.rank = TENON_UNKNOWN;
      if (fact.type.shape) {
        operand.rank = static_cast<int32_t>(fact.type.shape->size());
        for (const Dim& dim : *fact.type.shape) {
          sizes.push_back(dim.is_constant() ? dim.value() : kUnknownSize);
        }
      }
      if (value->constant) {
        operand.data = frame[frame.plan().home(*value)].tensor.data();
      } else if (fact.constant) {
        operand.data = fact.constant->load().data();
      }
    }
    const int64_t* next = sizes.data();
    for (tenon_tensor& operand : operands) {
      operand.dims = next;
      next += std::max(operand.rank, 0);
    }
    return operands;
  }

  void use_stand_ins(Frame& frame, Bound& bound, BufferCheck& buffer_check) const {
    for (size_t input = 0; input < reads.size(); ++input) {
      const size_t read = reads[input];
      bound.inputs[input] = buffer_check.input(frame[read].tensor, frame.name(read));
    }
    for (size_t output = 0; output < bound.output_dims.size(); ++output) {
      const size_t write = writes[output];
      bound.outputs[output] = buffer_check.output(frame[write].tensor, frame.name(write));
    }
  }

  void check_call(tenon_error* result) const {
    try {
      check(result);
    } catch (const Error& error) {
      fail(error.code(), "backend {}: {}", backend, error.what());
    }
  }

  void check_outputs_allocated(Frame& frame) const {
    for (const size_t write : writes) {
      const Value& value = *frame.plan().registers[write].value;
      if (frame[write].kind == tenon::Kind::kNone || !fits(frame[write].tensor, value.type)) {
        fail(TENON_ERROR_INTERNAL, "backend {} did not allocate '{}' as {}", backend, value.name,
             to_string(value.type));
      }
    }
  }

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<const PartitionView> partition_;
  mutable Programs programs_;
};

int32_t TENON_CALL run_cancelled(const tenon_run* run) {
  return run->frame.workspace().cancelled() ? 1 : 0;
}

void TENON_CALL run_record(tenon_run* run, size_t node, const char* kernel, uint64_t start_ns,
                           uint64_t duration_ns, uint64_t flops) {
  // A timing that cannot be kept is no reason to fail the run.
  destroy_error(guarded([&] {
    run->frame.workspace().record(*run->step.nodes.at(node), run->step.backend,
                                  kernel != nullptr ? kernel : "", run->start_ns + start_ns,
                                  duration_ns, flops);
  }));
}

tenon_error* TENON_CALL run_allocate_output(tenon_run* run, size_t output, int32_t rank,
                                            const int64_t* dims, tenon_tensor* tensor) {
  return guarded([&] {
    if (output >= run->step.writes.size() || rank < 0) {
      fail(TENON_ERROR_INTERNAL, "there is no output {} of rank {} to allocate", output, rank);
    }
    const std::span sizes(dims, static_cast<size_t>(rank));
    checked_element_count(sizes);
    const size_t write = run->step.writes[output];
    check_tensor_bytes(run->frame.plan().registers[write].value->type.dtype, sizes);
    const Tensor& allocated = run->frame.allocate(write, sizes);
    *tensor = run->check != nullptr ? run->check->output(allocated, run->frame.name(write))
                                    : allocated.view().raw();
  });
}

}  // namespace

std::unique_ptr<Step> make_partition_step(const BackendChoice& choice,
                                          std::shared_ptr<PartitionView> partition,
                                          const PlanOptions& options) {
  return std::make_unique<PartitionStep>(choice, std::move(partition), options);
}

void add_plan_calls(tenon_host& host) {
  add_constant_calls(host);
  add_fingerprint_call(host);
  host.run_cancelled = run_cancelled;
  host.run_record = run_record;
  host.run_allocate_output = run_allocate_output;
}

}  // namespace tenon
