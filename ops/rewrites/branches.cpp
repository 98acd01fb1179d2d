// An If whose condition is known becomes the nodes of the branch that it takes.
#include <algorithm>
#include <unordered_map>

#include "core/graph/node_check.hpp"
#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/rewrite.hpp"

namespace tenon {
namespace {

/// Rebuilds a branch in front of its node. The branch has been inferred with what it captures, so
/// its facts carry over; the bodies inside it are moved, not copied.
class BranchInliner {
 public:
  BranchInliner(Graph& graph, const Node& choice) : graph_(graph), choice_(choice) {}

  Values take(Graph& branch) {
    for (size_t capture = 0; capture < choice_.capture_count; ++capture) {
      outside_[branch.inputs()[capture]] = choice_.inputs[choice_.input_count() + capture];
    }
    for (Node& node : branch.nodes()) {
      move_out(node);
    }
    Values results;
    for (const Output& output : branch.outputs()) {
      results.push_back(outside(output.value));
    }
    return results;
  }

 private:
  Value* outside(const Value* value) {
    Value*& found = outside_[value];
    if (found == nullptr && value != nullptr) {
      found = graph_.add_constant(value->name, value->constant);
    }
    return found;
  }

  void move_out(Node& node) {
    Values inputs;
    for (size_t index = 0; index < node.input_count(); ++index) {
      inputs.push_back(outside(node.inputs[index]));
    }
    Node& moved = graph_.insert(&*choice_.position, *node.op, node.name, inputs,
                                node.outputs.size(), node.attributes);
    for (size_t index = node.input_count(); index < node.inputs.size(); ++index) {
      graph_.add_capture(moved, outside(node.inputs[index]));
    }
    moved.bodies = std::move(node.bodies);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const Value& original = *node.outputs[index];
      static_cast<Fact&>(*moved.outputs[index]) = original;
      moved.outputs[index]->name = original.name;
      outside_[&original] = moved.outputs[index];
    }
  }

  Graph& graph_;
  const Node& choice_;
  std::unordered_map<const Value*, Value*> outside_;
};

Values inline_branch(Patcher& patcher, const Node& node) {
  const std::optional<double> condition = single_number(node.input(0));
  if (!condition) {
    return {};
  }
  const std::string_view taken = *condition != 0 ? "then_branch" : "else_branch";
  Graph& branch = *node.bodies.at(node.bodies.front().name == taken ? 0 : 1).graph;
  if (std::any_of(branch.nodes().begin(), branch.nodes().end(), breaks_its_rule)) {
    return {};
  }
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    const Type& inner = branch.outputs().at(index).value->type;
    const Type& outer = node.output(index)->type;
    if (inner.optional != outer.optional || inner.kind != outer.kind ||
        inner.dtype != outer.dtype) {
      return {};
    }
  }
  return BranchInliner(patcher.graph(), node).take(branch);
}

}  // namespace

Rewrites branch_rewrites() {
  return {{"inline the branch taken", {"If"}, inline_branch}};
}

}  // namespace tenon
