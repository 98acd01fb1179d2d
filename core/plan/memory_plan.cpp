#include "core/plan/memory_plan.hpp"

#include <algorithm>

namespace tenon {
namespace {

Dim bytes_of(const Type& type) {
  return type.shape ? ceil_div(product(*type.shape) * bits_of(type.dtype), 8) : Dim::unknown();
}

void fix_lifetimes(Plan& plan) {
  std::vector<size_t> last_step(plan.registers.size(), kNowhere);
  for (const std::unique_ptr<Step>& step : plan.steps) {
    for (const std::vector<size_t>* registers : {&step->reads, &step->writes}) {
      for (const size_t index : *registers) {
        if (index != kNowhere) {
          last_step[index] = step->index;
        }
      }
    }
  }
  for (const Output& output : plan.graph->outputs()) {
    last_step[plan.home(*output.value)] = kNowhere;
  }
  for (size_t index = 0; index < last_step.size(); ++index) {
    const Register& place = plan.registers[index];
    if (last_step[index] != kNowhere && !place.invariant && !place.value->constant) {
      plan.steps[last_step[index]]->releases.push_back(index);
    }
  }
}

/// How badly a slot suits a size. Fixed sizes keep apart from those that depend on placeholders.
std::optional<int64_t> misfit(const SlotLayout& slot, Backend* memory, const Dim& bytes) {
  if (slot.memory != memory || slot.bytes.is_constant() != bytes.is_constant()) {
    return std::nullopt;
  }
  if (bytes.is_constant()) {
    return std::abs(slot.bytes.value() - bytes.value());
  }
  return slot.bytes == bytes ? 0 : 1;
}

/// Takes the free slot that suits the register best, or adds one.
size_t take_slot(Plan& plan, std::vector<size_t>& free_slots, size_t index) {
  Backend* memory = *plan.registers[index].memory;
  const Dim bytes = bytes_of(plan.registers[index].value->type);
  auto best = free_slots.end();
  int64_t least = INT64_MAX;
  for (auto candidate = free_slots.begin(); candidate != free_slots.end() && least > 0;
       ++candidate) {
    const std::optional<int64_t> cost = misfit(plan.slots[*candidate], memory, bytes);
    if (cost && *cost < least) {
      best = candidate;
      least = *cost;
    }
  }
  // An invariant outlives the run, so it cannot share with what the next iteration writes first.
  if (best == free_slots.end() || plan.registers[index].invariant) {
    plan.slots.push_back({memory, bytes, {index}});
    return plan.slots.size() - 1;
  }
  const size_t slot = *best;
  free_slots.erase(best);
  plan.slots[slot].bytes = max(plan.slots[slot].bytes, bytes);
  plan.slots[slot].registers.push_back(index);
  return slot;
}

}  // namespace

void plan_memory(Plan& plan) {
  fix_lifetimes(plan);
  std::vector<size_t> free_slots;
  for (const std::unique_ptr<Step>& step : plan.steps) {
    if (step->kind == Step::Kind::kPartition || step->kind == Step::Kind::kTransfer) {
      for (const size_t index : step->writes) {
        plan.registers[index].slot = take_slot(plan, free_slots, index);
      }
    }
    for (const size_t index : step->releases) {
      if (plan.registers[index].slot != kNowhere) {
        free_slots.push_back(plan.registers[index].slot);
      }
    }
  }
}

}  // namespace tenon
