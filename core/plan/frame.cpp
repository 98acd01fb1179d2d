#include "core/plan/frame.hpp"

#include <algorithm>

namespace tenon {

void append_to_key(Ints& key, const Tensor& tensor, bool with_elements) {
  key.push_back(tensor.rank());
  key.insert(key.end(), tensor.dims().begin(), tensor.dims().end());
  if (with_elements && tensor.bytes() > 0) {
    const size_t start = key.size();
    key.resize(start + (tensor.bytes() + sizeof(int64_t) - 1) / sizeof(int64_t));
    std::memcpy(&key[start], tensor.data(), tensor.bytes());
  }
}

Frame::Frame(const Plan& plan, Workspace& workspace)
    : plan_(plan),
      workspace_(workspace),
      registers_(plan.registers.size()),
      places_(plan.registers.size()),
      facts_(plan.registers.size()),
      slots_(plan.slots.size()),
      states_(plan.steps.size()) {
  for (size_t index = 0; index < facts_.size(); ++index) {
    const Value& value = *plan.registers[index].value;
    places_[index] = &registers_[index];
    facts_[index] = value.constant ? Fact(value) : Fact{{value.type.dtype}};
  }
  for (const auto& [index, tensor] : plan.constants) {
    registers_[index] = tensor;
  }
}

void Frame::capture(size_t index, Datum& outer) {
  places_[plan_.home(*plan_.graph->inputs()[index])] = &outer;
}

Datum Frame::take_output(size_t index) {
  const Value& value = *plan_.graph->outputs()[index].value;
  Datum& own = registers_[plan_.home(value)];
  // A tensor is copied, so that the register keeps its room for dimensions.
  if (own.kind == Kind::kSequence && value.output_uses == 1) {
    return std::move(own);
  }
  return output(index);
}

void Frame::offer_target(size_t output, const Tensor& target) {
  targets_.emplace_back(plan_.home(*plan_.graph->outputs()[output].value), &target);
}

void Frame::run(const std::vector<bool>& needed) {
  for (const std::unique_ptr<Step>& step : plan_.steps) {
    if (needed.empty() || needed[step->index]) {
      workspace_.throw_if_cancelled();
      StepBinding* binding = nullptr;
      if (step->binder != kNowhere) {
        const BoundStage& stage = states_[step->binder].bound.front();
        binding = stage.bindings[step->index - step->binder - 1].get();
      }
      step->run(*this, binding);
    }
    for (const size_t index : step->releases) {
      registers_[index].release();
    }
  }
}

void Frame::release(size_t index) {
  if (!plan_.registers[index].value->constant) {
    registers_[index].release();
  }
}

void Frame::release_ports() {
  targets_.clear();
  for (const Value* input : plan_.graph->inputs()) {
    release(plan_.home(*input));
  }
  for (const Output& output : plan_.graph->outputs()) {
    release(plan_.home(*output.value));
  }
}

void Frame::release_all() {
  targets_.clear();
  for (size_t index = 0; index < registers_.size(); ++index) {
    release(index);
  }
}

void Frame::trim() {
  for (StepState& state : states_) {
    state = {};
  }
  for (const std::unique_ptr<Step>& step : plan_.steps) {
    step->trim();
  }
  std::fill(slots_.begin(), slots_.end(), Slot());
  inferred_stage_ = kNowhere;
}

Tensor& Frame::allocate(size_t index, std::span<const int64_t> dims) {
  const Register& place = plan_.registers[index];
  const DType dtype = place.value->type.dtype;
  const size_t bytes = byte_count(dtype, element_count(dims));
  Datum& datum = registers_[index];
  for (const auto& [home, target] : targets_) {
    if (home == index && target->device() == *place.memory &&
        std::equal(dims.begin(), dims.end(), target->dims().begin(), target->dims().end())) {
      datum = *target;
      return datum.tensor;
    }
  }
  datum.release();
  datum.tensor.assign(dtype, dims, workspace_.acquire(slots_[place.slot], *place.memory, bytes));
  datum.kind = Kind::kTensor;
  return datum.tensor;
}

}  // namespace tenon
