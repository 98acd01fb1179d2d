#include "core/plan/schedule.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace tenon {
namespace {

/// Whether the shapes of its outputs are known only after it has run.
bool is_sized_by_run(const Node& node) {
  return node.op->control || node.op->has(kDataDependent);
}

class Scheduler {
 public:
  Scheduler(Graph& graph, const Placement& placement)
      : graph_(graph), placement_(placement), states_(graph.values().size()) {}

  std::vector<Stage> run() {
    std::vector<std::vector<Node*>> members;
    for (Node& node : graph_.nodes()) {
      for_each_member(node, [&](Node& member) {
        state(node).stage = std::max(state(node).stage, earliest_stage(member));
      });
      members.resize(std::max(members.size(), state(node).stage + 1));
      members[state(node).stage].push_back(&node);
    }
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
      state(*node).runs = must_run(*node);
    }
    std::vector<Stage> stages;
    stages.reserve(members.size());
    for (const std::vector<Node*>& nodes : members) {
      stages.push_back({outline_of(nodes), group(nodes)});
    }
    return stages;
  }

 private:
  struct NodeState {
    size_t stage = 0;
    /// False for shape arithmetic, and for a node of which only the shape is wanted.
    bool runs = false;
    size_t position = 0;
    size_t inputs_awaited = 0;
  };

  NodeState& state(const Node& node) { return states_[node.output()->id]; }

  /// Calls `visit` on all that must share a partition with the node, itself included.
  template <class Visit>
  void for_each_member(Node& node, Visit visit) const {
    const auto& group = placement_.site(node).group;
    Node* const alone = &node;
    for (Node* member : group ? std::span(*group) : std::span(&alone, 1)) {
      visit(*member);
    }
  }

  size_t earliest_stage(Node& node) {
    size_t stage = 0;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const Node* producer = node.inputs[index] != nullptr ? node.inputs[index]->producer : nullptr;
      if (producer == nullptr) {
        continue;
      }
      const bool awaits_elements = !placement_.is_arithmetic(*producer) &&
                                   access_of({&node, index}, placement_) == Access::kElementsAtBind;
      const bool awaits_shape = is_sized_by_run(*producer) && !node.op->control;
      stage = std::max(stage, state(*producer).stage + (awaits_elements || awaits_shape ? 1 : 0));
    }
    return stage;
  }

  bool must_run(const Node& node) {
    const auto needs_run = [&](const Use& use) {
      // A later stage learns even a shape from the tensor.
      return state(*use.node).stage != state(node).stage ||
             (state(*use.node).runs && access_of(use, placement_) == Access::kData);
    };
    return !placement_.is_arithmetic(node) &&
           std::any_of(node.outputs.begin(), node.outputs.end(), [&](const Value* output) {
             return output->output_uses > 0 ||
                    std::any_of(output->uses.begin(), output->uses.end(), needs_run);
           });
  }

  StageOutline outline_of(const std::vector<Node*>& nodes) {
    StageOutline outline;
    std::unordered_map<const Value*, size_t> key_of;
    for (Node* node : nodes) {
      if (node->op->control) {
        continue;
      }
      outline.entries.push_back({node, placement_.is_arithmetic(*node)});
      for (size_t index = 0; index < node->inputs.size(); ++index) {
        const Value* input = node->inputs[index];
        if (input == nullptr || input->constant ||
            (input->producer != nullptr && state(*input->producer).stage == state(*node).stage)) {
          continue;
        }
        const auto [key, is_new] = key_of.emplace(input, outline.keys.size());
        if (is_new) {
          outline.keys.push_back({input, false});
        }
        if (access_of({node, index}, placement_) == Access::kElementsAtBind) {
          outline.keys[key->second].elements = true;
        }
      }
    }
    return outline;
  }

  /// The backend whose partitions the node can join; null if it is a step of its own.
  const BackendChoice* partition_kind(const Node& node) const {
    const BackendChoice* choice = placement_.site(node).choice;
    return choice != nullptr && choice->backend && !is_sized_by_run(node) ? choice : nullptr;
  }

  /// Calls `visit` on each running node of the same stage, once for each input that this one feeds.
  /// What one member of a group waits for from outside, all of them do.
  template <class Visit>
  void for_each_follower(const Node& node, Visit visit) {
    const auto visit_if_peer = [&](const Node& follower) {
      if (state(follower).runs && state(follower).stage == state(node).stage) {
        visit(follower);
      }
    };
    for (const Value* output : node.outputs) {
      for (const Use& use : output->uses) {
        if (placement_.site(*use.node).group == placement_.site(node).group) {
          visit_if_peer(*use.node);
        } else {
          for_each_member(*use.node, visit_if_peer);
        }
      }
    }
  }

  /// Stays with one backend for as long as it has a node that is ready. Nodes that run alone go
  /// first, since each may free more for a partition.
  std::vector<std::vector<Node*>> group(std::vector<Node*> nodes) {
    std::erase_if(nodes, [this](const Node* node) { return !state(*node).runs; });
    std::map<const BackendChoice*, std::set<size_t>> ready;
    for (size_t position = 0; position < nodes.size(); ++position) {
      const Node& node = *nodes[position];
      state(node).position = position;
      for_each_follower(node, [this](const Node& follower) { ++state(follower).inputs_awaited; });
      if (state(node).inputs_awaited == 0) {
        ready[partition_kind(node)].insert(position);
      }
    }

    std::vector<std::vector<Node*>> groups;
    while (!ready.empty()) {
      const auto queue = ready.contains(nullptr)
                             ? ready.find(nullptr)
                             : std::min_element(ready.begin(), ready.end(), [](auto& a, auto& b) {
                                 return *a.second.begin() < *b.second.begin();
                               });
      auto& [kind, positions] = *queue;
      std::vector<Node*>& members = groups.emplace_back();
      while (!positions.empty() && (kind != nullptr || members.empty())) {
        members.push_back(nodes[positions.extract(positions.begin()).value()]);
        for_each_follower(*members.back(), [&](const Node& follower) {
          if (--state(follower).inputs_awaited == 0) {
            ready[partition_kind(follower)].insert(state(follower).position);
          }
        });
      }
      if (positions.empty()) {
        ready.erase(queue);
      }
    }
    return groups;
  }

  Graph& graph_;
  const Placement& placement_;
  /// By the id of each node's first output.
  std::vector<NodeState> states_;
};

}  // namespace

Access access_of(const Use& use, const Placement& placement) {
  const Operator& op = *use.node->op;
  if (placement.is_arithmetic(*use.node)) {
    return op.has(kReadsOnlyShapes) ? Access::kShape : Access::kElementsAtBind;
  }
  return op.is_shape_operand(use.input) && !op.control ? Access::kElementsAtBind : Access::kData;
}

std::vector<Stage> schedule(Graph& graph, const Placement& placement) {
  return Scheduler(graph, placement).run();
}

}  // namespace tenon
