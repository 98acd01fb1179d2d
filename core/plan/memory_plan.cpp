#include "core/plan/memory_plan.hpp"

#include <algorithm>
#include <map>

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

/// The slots that hold nothing at some step. Fixed sizes keep apart from those that depend on
/// placeholders.
class FreeSlots {
 public:
  void add(const SlotLayout& layout, size_t slot) {
    pools_[{layout.memory, layout.bytes.is_constant()}].emplace(layout.bytes, slot);
  }

  /// The one that is nearest in size; kNowhere if there is none.
  size_t take(Backend* memory, const Dim& bytes) {
    Pool& pool = pools_[{memory, bytes.is_constant()}];
    if (pool.empty()) {
      return kNowhere;
    }
    auto best = pool.lower_bound(bytes);
    if (best == pool.end() ||
        (bytes.is_constant() && best != pool.begin() &&
         bytes.value() - std::prev(best)->first.value() < best->first.value() - bytes.value())) {
      --best;
    }
    return pool.extract(best).mapped();
  }

 private:
  using Pool = std::multimap<Dim, size_t, DimOrder>;

  std::map<std::pair<Backend*, bool>, Pool> pools_;
};

/// Takes the free slot that suits the register best, or adds one.
size_t take_slot(Plan& plan, FreeSlots& free_slots, size_t index) {
  const Register& place = plan.registers[index];
  const Dim bytes = bytes_of(place.value->type);
  // An invariant outlives the run, so it cannot share with what the next iteration writes first.
  const size_t slot = place.invariant ? kNowhere : free_slots.take(*place.memory, bytes);
  if (slot == kNowhere) {
    plan.slots.push_back({*place.memory, bytes, {index}});
    return plan.slots.size() - 1;
  }
  plan.slots[slot].bytes = max(plan.slots[slot].bytes, bytes);
  plan.slots[slot].registers.push_back(index);
  return slot;
}

}  // namespace

void plan_memory(Plan& plan) {
  fix_lifetimes(plan);
  FreeSlots free_slots;
  for (const std::unique_ptr<Step>& step : plan.steps) {
    if (step->kind == Step::Kind::kPartition || step->kind == Step::Kind::kTransfer) {
      for (const size_t index : step->writes) {
        plan.registers[index].slot = take_slot(plan, free_slots, index);
      }
    }
    for (const size_t index : step->releases) {
      if (const size_t slot = plan.registers[index].slot; slot != kNowhere) {
        free_slots.add(plan.slots[slot], slot);
      }
    }
  }
}

}  // namespace tenon
