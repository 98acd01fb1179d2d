// Moves a few cheap nodes off a device when getting there and back would cost more than they do.
#include <algorithm>

#include "core/plan/placement.hpp"

namespace tenon {
namespace {

/// The nodes that feed this one or read from it.
std::vector<Node*> neighbours_of(const Node& node) {
  std::vector<Node*> neighbours;
  for (const Value* input : node.inputs) {
    if (input != nullptr && input->producer != nullptr) {
      neighbours.push_back(input->producer);
    }
  }
  for (const Value* output : node.outputs) {
    for (const Use& use : output->uses) {
      neighbours.push_back(use.node);
    }
  }
  return neighbours;
}

bool touches_port(const Node& node) {
  const auto is_input = [](const Value* value) {
    return value != nullptr && value->producer == nullptr && !value->constant;
  };
  return std::any_of(node.inputs.begin(), node.inputs.end(), is_input) ||
         std::any_of(node.outputs.begin(), node.outputs.end(),
                     [](const Value* value) { return value->output_uses > 0; });
}

}  // namespace

/// The nodes that are joined to `start` without leaving its backend.
std::vector<Node*> Placement::island_of(Node& start, std::vector<bool>& seen) const {
  std::vector<Node*> island{&start};
  seen[start.output()->id] = true;
  for (size_t next = 0; next < island.size(); ++next) {
    for (Node* neighbour : neighbours_of(*island[next])) {
      if (site(*neighbour).choice == site(start).choice && !seen[neighbour->output()->id]) {
        seen[neighbour->output()->id] = true;
        island.push_back(neighbour);
      }
    }
  }
  return island;
}

/// A neighbour in host memory that takes the whole island, if the island is not worth keeping.
const BackendChoice* Placement::better_home(const std::vector<Node*>& island) const {
  const BackendChoice* home = nullptr;
  for (const Node* node : island) {
    // What control flow hands over may well be on the device already.
    if (node->op->has(kComputeBound) || site(*node).group || (is_body_ && touches_port(*node))) {
      return nullptr;
    }
    for (const Node* neighbour : neighbours_of(*node)) {
      const Site& beside = site(*neighbour);
      if (beside.role == Site::Role::kControl) {
        return nullptr;
      }
      if (beside.choice != nullptr && beside.choice->backend && !beside.choice->backend->memory()) {
        home = beside.choice;
      }
    }
  }
  const auto is_taken = [&](const Node* node) { return refusal(*node, *home).empty(); };
  return home != nullptr && std::all_of(island.begin(), island.end(), is_taken) ? home : nullptr;
}

void Placement::fold_islands() {
  std::vector<bool> seen(graph_.values().size());
  for (Node& start : graph_.nodes()) {
    const BackendChoice* device = site(start).choice;
    if (device == nullptr || !device->backend || device->backend->memory() == nullptr ||
        seen[start.output()->id]) {
      continue;
    }
    const std::vector<Node*> island = island_of(start, seen);
    const BackendChoice* home =
        island.size() < options_.min_island_nodes ? better_home(island) : nullptr;
    if (home == nullptr) {
      continue;
    }
    for (const Node* node : island) {
      site_to_set(*node) = {Site::Role::kBackend, home,
                            device->name + ": too little work to pay for its transfers"};
    }
  }
}

}  // namespace tenon
