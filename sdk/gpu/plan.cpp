#include "gpu/plan.hpp"

#include <algorithm>

#include "tenon/plugin/arena.hpp"

namespace tenon::gpu {
namespace {

/// Levels count from 1; 0 stands for never.
struct Usage {
  size_t first = 0;
  size_t last = 0;
  size_t last_written = 0;
};

template <class Visit>
void for_each_scratch(const Step& step, const Schedule& schedule, Visit visit) {
  const std::vector<BufferSpec>& specs = schedule.kernels[step.kernel].spec.buffers;
  for (size_t slot = 0; slot < specs.size(); ++slot) {
    if (step.buffers[slot].kind == Storage::Kind::kScratch) {
      visit(step.buffers[slot].index, specs[slot].written);
    }
  }
}

/// Moves each step to the earliest level after all that it must wait for.
std::vector<Usage> sort_into_levels(Plan& plan, const Schedule& schedule) {
  std::vector<Usage> usages(plan.scratch.size());
  std::vector<std::vector<Step>> levels(plan.steps.size() + 1);
  for (Step& step : plan.steps) {
    size_t level = 1;
    for_each_scratch(step, schedule, [&](size_t index, bool written) {
      level = std::max(level, 1 + (written ? usages[index].last : usages[index].last_written));
    });
    for_each_scratch(step, schedule, [&](size_t index, bool written) {
      Usage& usage = usages[index];
      usage.first = usage.first == 0 ? level : std::min(usage.first, level);
      usage.last = std::max(usage.last, level);
      usage.last_written = written ? level : usage.last_written;
    });
    levels[level].push_back(std::move(step));
  }
  plan.steps.clear();
  for (std::vector<Step>& level : levels) {
    std::move(level.begin(), level.end(), std::back_inserter(plan.steps));
  }
  return usages;
}

uint64_t end_of(const Allocation& allocation, const Limits& limits) {
  return allocation.offset +
         round_up(std::max<int64_t>(allocation.bytes, 1), limits.offset_alignment);
}

/// In the first buffer that has room. One tensor always fits an empty buffer.
void place(Allocation& allocation, std::vector<plugin::ArenaPlanner>& arenas,
           const Limits& limits) {
  for (allocation.buffer = 0; allocation.buffer < arenas.size(); ++allocation.buffer) {
    allocation.offset = arenas[allocation.buffer].allocate(allocation.bytes);
    if (end_of(allocation, limits) <= limits.max_buffer_bytes) {
      return;
    }
    arenas[allocation.buffer].release(allocation.offset);
  }
  allocation.offset = arenas.emplace_back(limits.offset_alignment).allocate(allocation.bytes);
}

}  // namespace

void arrange(Plan& plan, const Schedule& schedule, const Limits& limits) {
  const std::vector<Usage> usages = sort_into_levels(plan, schedule);
  std::vector<std::vector<Allocation*>> born(plan.steps.size() + 1);
  std::vector<std::vector<Allocation*>> dead(born.size());
  for (size_t index = 0; index < usages.size(); ++index) {
    if (!plan.scratch[index].output) {
      born[usages[index].first].push_back(&plan.scratch[index]);
      dead[usages[index].last].push_back(&plan.scratch[index]);
    }
  }
  std::vector arenas{plugin::ArenaPlanner(limits.offset_alignment)};
  plan.scratch_bytes = {0};
  for (size_t level = 1; level < born.size(); ++level) {
    for (Allocation* allocation : born[level]) {
      place(*allocation, arenas, limits);
      plan.scratch_bytes.resize(arenas.size());
      uint64_t& bytes = plan.scratch_bytes[allocation->buffer];
      bytes = std::max(bytes, end_of(*allocation, limits));
    }
    for (const Allocation* allocation : dead[level]) {
      arenas[allocation->buffer].release(allocation->offset);
    }
  }
}

}  // namespace tenon::gpu
