#include "core/plan/plan.hpp"

#include <algorithm>

namespace tenon {

Step::Step(Kind step_kind, std::string backend_name)
    : kind(step_kind), backend(std::move(backend_name)) {}

Step::~Step() = default;

bool fits(const Tensor& tensor, const Type& type) {
  const auto agree = [](const Dim& dim, int64_t size) { return !dim.is_constant() || dim == size; };
  return tensor.dtype() == type.dtype &&
         (!type.shape || std::equal(type.shape->begin(), type.shape->end(), tensor.dims().begin(),
                                    tensor.dims().end(), agree));
}

std::vector<bool> steps_needed(const Plan& plan, std::span<const size_t> outputs) {
  std::vector<bool> wanted(plan.registers.size());
  for (const size_t output : outputs) {
    wanted[plan.home(*plan.graph->outputs()[output].value)] = true;
  }
  std::vector<bool> needed(plan.steps.size());
  for (size_t index = plan.steps.size(); index-- > 0;) {
    const Step& step = *plan.steps[index];
    const auto is_wanted = [&wanted](size_t write) { return static_cast<bool>(wanted[write]); };
    if (!needed[index] && std::none_of(step.writes.begin(), step.writes.end(), is_wanted)) {
      continue;
    }
    needed[index] = true;
    if (step.binder != kNowhere) {
      needed[step.binder] = true;
    }
    for (const size_t read : step.reads) {
      if (read != kNowhere) {
        wanted[read] = true;
      }
    }
  }
  return needed;
}

}  // namespace tenon
