// The steps that the core runs itself: reference kernels, control flow and transfers.
#include <algorithm>

#include "core/graph/evaluate.hpp"
#include "core/plan/buffer_check.hpp"
#include "core/plan/frame.hpp"
#include "core/plan/steps.hpp"

namespace tenon {
namespace {

class ReferenceStep : public Step {
 public:
  ReferenceStep(const Node& node, const std::string& name, const OperatorSet& operators)
      : Step(Kind::kPartition, name), node_(node), operators_(operators) {
    nodes = {&node};
  }

  std::unique_ptr<StepBinding> bind(Frame& frame) const override {
    auto binding = std::make_unique<Arguments>();
    for (const size_t read : reads) {
      binding->inputs.push_back(read != kNowhere ? &frame[read].tensor : nullptr);
    }
    for (size_t output = 0; output < writes.size(); ++output) {
      binding->outputs.push_back(&frame[writes[output]].tensor);
      if (!node_.op->has(kDataDependent)) {
        binding->dims.push_back(*frame.fact(*node_.outputs[output]).type.static_dims());
      }
    }
    return binding;
  }

  void run(Frame& frame, StepBinding* binding) const override {
    const auto& arguments = static_cast<Arguments&>(*binding);
    Workspace& workspace = frame.workspace();
    for (size_t output = 0; output < arguments.dims.size(); ++output) {
      frame.allocate(writes[output], arguments.dims[output]);
    }
    const uint64_t start = workspace.elapsed_ns();
    try {
      const uint64_t seed = node_.op->has(kRandom) ? workspace.next_seed() : 0;
      if (frame.plan().check_buffers && !node_.op->has(kDataDependent)) {
        evaluate_checked(frame, seed);
      } else {
        evaluate(node_, operators_, arguments.inputs, arguments.outputs, seed);
      }
    } catch (const Error& error) {
      fail_in_run(node_, error);
    }
    workspace.record(node_, backend, node_.op->name, start, workspace.elapsed_ns() - start);
    workspace.charge_for_timings();
    for (const size_t write : writes) {
      frame[write].kind = tenon::Kind::kTensor;
    }
  }

 private:
  struct Arguments : StepBinding {
    std::vector<const Tensor*> inputs;
    std::vector<Tensor*> outputs;
    std::vector<Ints> dims;
  };

  void evaluate_checked(Frame& frame, uint64_t seed) const {
    BufferCheck buffer_check(frame.workspace(), nullptr);
    std::list<Tensor> stand_ins;
    const auto keep = [&stand_ins](const TensorView& view) {
      return &stand_ins.emplace_back(view.dtype(), Ints(view.dims().begin(), view.dims().end()),
                                     borrow_host(view.data(), view.bytes()));
    };
    Arguments checked;
    for (const size_t read : reads) {
      checked.inputs.push_back(read != kNowhere
                                   ? keep(buffer_check.input(frame[read].tensor, frame.name(read)))
                                   : nullptr);
    }
    for (const size_t write : writes) {
      checked.outputs.push_back(keep(buffer_check.output(frame[write].tensor, frame.name(write))));
    }
    evaluate(node_, operators_, checked.inputs, checked.outputs, seed);
    buffer_check.finish();
  }

  const Node& node_;
  const OperatorSet& operators_;
};

class ControlRun : public ControlCall {
 public:
  ControlRun(const Step& step, Frame& frame)
      : step_(step), frame_(frame), bodies_(frame.state(step).bodies) {
    bodies_.resize(step.bodies.size());
  }
  ControlRun(const ControlRun&) = delete;
  ControlRun& operator=(const ControlRun&) = delete;
  ~ControlRun() override {
    for (const std::unique_ptr<Frame>& body : bodies_) {
      if (body) {
        body->release_all();
      }
    }
  }

  const Node& node() const override { return *step_.nodes.front(); }

  const Datum& input(size_t index) const override {
    require(has_input(index), "input {} is missing", index);
    return frame_[step_.reads[index]];
  }

  Datum take_input(size_t index) override {
    const Datum& datum = input(index);
    const size_t read = step_.reads[index];
    const bool is_last_use = std::count(step_.releases.begin(), step_.releases.end(), read) == 1 &&
                             std::count(step_.reads.begin(), step_.reads.end(), read) == 1;
    if (is_last_use && !frame_.is_captured(read)) {
      return std::move(frame_[read]);
    }
    return datum;
  }

  void set_output(size_t index, Datum datum) override {
    if (index < step_.writes.size()) {
      frame_[step_.writes[index]] = std::move(datum);
    }
  }

  Tensor on_host(const Tensor& tensor) override { return frame_.workspace().on_host(tensor); }

  std::vector<Datum> run_body(size_t body, std::vector<Datum> inputs) override {
    frame_.workspace().throw_if_cancelled();
    Frame& inner = frame_of(body);
    for (size_t index = 0; index < inputs.size(); ++index) {
      inner.input(index) = std::move(inputs[index]);
    }
    inner.run();
    std::vector<Datum> outputs(inner.plan().graph->outputs().size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index] = inner.take_output(index);
    }
    inner.release_ports();
    return outputs;
  }

 private:
  Frame& frame_of(size_t body) {
    if (!bodies_[body]) {
      const Plan& plan = step_.bodies[body];
      bodies_[body] = std::make_unique<Frame>(plan, frame_.workspace());
      const size_t own_inputs = plan.graph->inputs().size() - node().capture_count;
      for (size_t capture = 0; capture < node().capture_count; ++capture) {
        bodies_[body]->capture(own_inputs + capture, frame_[step_.reads[input_count() + capture]]);
      }
    }
    return *bodies_[body];
  }

  const Step& step_;
  Frame& frame_;
  std::vector<std::unique_ptr<Frame>>& bodies_;
};

class ControlStep : public Step {
 public:
  explicit ControlStep(const Node& node) : Step(Kind::kControl, kHostName) { nodes = {&node}; }

  void run(Frame& frame, StepBinding* /*binding*/) const override {
    const Node& node = *nodes.front();
    try {
      ControlRun call(*this, frame);
      node.op->control(call);
      for (size_t output = 0; output < writes.size(); ++output) {
        check_result(*node.outputs[output], frame[writes[output]]);
      }
    } catch (const Error& error) {
      fail_in_run(node, error);
    }
  }

  void trim() const override {
    for (const Plan& body : bodies) {
      for (const std::unique_ptr<Step>& step : body.steps) {
        step->trim();
      }
    }
  }

 private:
  /// Later steps rely on what was inferred.
  static void check_result(const Value& value, const Datum& datum) {
    const Type& type = value.type;
    if (datum.kind != type.kind) {
      require(type.optional && datum.kind == tenon::Kind::kNone, "'{}' is no {}", value.name,
              type.kind == tenon::Kind::kTensor ? "tensor" : "sequence");
    } else if (datum.kind == tenon::Kind::kTensor && !fits(datum.tensor, type)) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "'{}' is {}{}, but the model implies {}", value.name,
           name_of(datum.tensor.dtype()), to_string(datum.tensor.dims()), to_string(type));
    }
  }
};

class TransferStep : public Step {
 public:
  TransferStep() : Step(Kind::kTransfer, kHostName) {}

  void run(Frame& frame, StepBinding* /*binding*/) const override {
    const Register& target = frame.plan().registers[writes.front()];
    const Datum& from = frame[reads.front()];
    Datum& to = frame[writes.front()];
    if (target.invariant && to.kind != tenon::Kind::kNone) {
      return;
    }
    if (from.tensor.device() == target.memory) {
      to = from;
    } else {
      frame.workspace().copy(from.tensor, frame.allocate(writes.front(), from.tensor.dims()));
    }
  }
};

}  // namespace

void fail_in_run(const Node& node, const Error& error) {
  const bool bad_data = error.code() == TENON_ERROR_INVALID_MODEL;
  fail(bad_data ? TENON_ERROR_INVALID_ARGUMENT : error.code(), "{}: {}", node.label(),
       error.what());
}

std::unique_ptr<Step> make_reference_step(const Node& node, const std::string& backend,
                                          const OperatorSet& operators) {
  return std::make_unique<ReferenceStep>(node, backend, operators);
}

std::unique_ptr<Step> make_control_step(const Node& node) {
  return std::make_unique<ControlStep>(node);
}

std::unique_ptr<Step> make_transfer_step() {
  return std::make_unique<TransferStep>();
}

}  // namespace tenon
