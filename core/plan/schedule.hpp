// Orders placed nodes into stages, and those of one backend into as few partitions as it can.
#pragma once

#include <vector>

#include "core/plan/placement.hpp"
#include "core/plan/steps.hpp"

namespace tenon {

/// How a node reads one of its inputs.
enum class Access {
  kShape,           // only its shape, at bind
  kElementsAtBind,  // on the host
  kData,            // during the run
};

Access access_of(const Use& use, const Placement& placement);

struct Stage {
  StageOutline outline;
  /// Each group is one step. No path leaves a group and comes back to it.
  std::vector<std::vector<Node*>> groups;
};

std::vector<Stage> schedule(Graph& graph, const Placement& placement);

}  // namespace tenon
