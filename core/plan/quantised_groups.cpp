// Offers a quantised node whole, since a backend with integer arithmetic only would have to decline
// each of its pieces.
#include <algorithm>

#include "core/graph/node_check.hpp"
#include "core/plan/partition_view.hpp"
#include "core/plan/placement.hpp"

namespace tenon {
namespace {

/// The members of a group are compared in pairs, here and in the schedule.
constexpr size_t kMaxGroupOperands = 256;

/// Whether it is such a conversion, with a fixed scale and zero point.
bool is_conversion(const Node* node, Trait direction) {
  return node != nullptr && node->op->has(direction) &&
         std::all_of(node->inputs.begin() + 1, node->inputs.end(),
                     [](const Value* input) { return input == nullptr || input->constant; });
}

/// The dequantisers, the node, then the quantisers. Empty if nothing that it reads is quantised.
std::vector<Node*> group_around(Node& centre) {
  if (centre.op->control || centre.op->has(kDataDependent) || centre.op->has(kReadsOnlyShapes) ||
      centre.op->has(kDequantises) || centre.op->has(kQuantises) ||
      centre.inputs.size() + centre.outputs.size() > kMaxGroupOperands) {
    return {};
  }
  std::vector<Node*> group;
  for (size_t index = 0; index < centre.inputs.size(); ++index) {
    const Value* input = centre.inputs[index];
    if (input == nullptr || !is_conversion(input->producer, kDequantises)) {
      continue;
    }
    if (centre.op->is_shape_operand(index)) {
      return {};  // it has to run before the node can be bound, so they cannot share a partition
    }
    if (std::find(group.begin(), group.end(), input->producer) == group.end()) {
      group.push_back(input->producer);
    }
  }
  if (group.empty()) {
    return {};
  }
  group.push_back(&centre);
  for (const Value* output : centre.outputs) {
    if (is_conversion(output->sole_reader(), kQuantises)) {
      group.push_back(output->sole_reader());
    }
  }
  const auto is_broken = [](const Node* member) { return breaks_its_rule(*member); };
  return std::any_of(group.begin(), group.end(), is_broken) ? std::vector<Node*>() : group;
}

bool takes_group(const Backend& backend, const std::vector<Node*>& group,
                 const PartitionView::Hints& hints) {
  const auto contains = [](const auto& items, const auto* item) {
    return std::find(items.begin(), items.end(), item) != items.end();
  };
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
  for (const Node* node : group) {
    for (const Value* input : node->inputs) {
      if (input != nullptr && !input->constant && !contains(group, input->producer) &&
          !contains(inputs, input)) {
        inputs.push_back(input);
      }
    }
    for (const Value* output : node->outputs) {
      if (!node->op->has(kDequantises) && !contains(group, output->sole_reader())) {
        outputs.push_back(output);
      }
    }
  }
  const PartitionView view({group.begin(), group.end()}, inputs, outputs, hints);
  tenon_error* refusal = backend.table().claim_group(backend.instance(), &view.raw());
  destroy_error(refusal);
  return refusal == nullptr;
}

/// Gives the group dequantisers of its own, and puts its nodes side by side in the graph's order.
void gather_group(Graph& graph, Node& centre, std::vector<Node*>& group) {
  for (Node*& member : group) {
    if (member->op->has(kQuantises)) {
      graph.nodes().splice(std::next(centre.position), graph.nodes(), member->position);
    } else if (member->op->has(kDequantises)) {
      Node& shared = *member;
      member = &graph.insert(&centre, *shared.op, shared.name, shared.inputs, 1, shared.attributes);
      member->output()->type = shared.output()->type;
      for (size_t index = 0; index < centre.inputs.size(); ++index) {
        if (centre.inputs[index] == shared.output()) {
          graph.set_input(centre, index, member->output());
        }
      }
      graph.erase_if_dead(shared);
    }
  }
}

}  // namespace

/// Null if no backend takes the group, or if one that is preferred takes the node without it.
const BackendChoice* Placement::taker_of(const Node& centre,
                                         const std::vector<Node*>& group) const {
  for (const BackendChoice& choice : options_.backends) {
    if (choice.backend && choice.backend->table().claim_group != nullptr &&
        takes_group(*choice.backend, group, options_.hints)) {
      return &choice;
    }
    if (!choice.backend || refusal(centre, choice).empty()) {
      break;
    }
  }
  return nullptr;
}

void Placement::place_quantised_groups() {
  const auto claims_groups = [](const BackendChoice& choice) {
    return choice.backend && choice.backend->table().claim_group != nullptr;
  };
  if (std::none_of(options_.backends.begin(), options_.backends.end(), claims_groups)) {
    return;
  }
  for (Node& centre : graph_.nodes()) {
    std::vector<Node*> group = group_around(centre);
    const BackendChoice* taker = group.empty() ? nullptr : taker_of(centre, group);
    if (taker == nullptr) {
      continue;
    }
    gather_group(graph_, centre, group);
    const auto members = std::make_shared<const std::vector<Node*>>(std::move(group));
    for (const Node* member : *members) {
      site_to_set(*member) = {.choice = taker, .group = members};
    }
  }
}

}  // namespace tenon
