// Walks a graph in order, offers each node to the rewrites, and repeats until nothing changes.
#include <algorithm>

#include "core/graph/inference.hpp"
#include "core/graph/node_check.hpp"
#include "ops/rewrites/rewrite.hpp"

namespace tenon {
namespace {

/// Two or three rounds settle a usual model. The bound keeps the work linear for any.
constexpr int kMaxRounds = 16;

Rewrites in_turn(std::initializer_list<Rewrites> groups) {
  Rewrites all;
  for (const Rewrites& group : groups) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

bool is_anchor_of(const Rewrite& rewrite, const Node& node) {
  return rewrite.anchors.empty() || std::find(rewrite.anchors.begin(), rewrite.anchors.end(),
                                              node.op->name) != rewrite.anchors.end();
}

class RewriteDriver {
 public:
  explicit RewriteDriver(const RewriteOptions& options) : options_(options) {}

  /// Returns whether anything changed.
  bool walk(Graph& graph, const Rewrites& rewrites) {
    const int64_t before = applied_;
    Passed passed;
    for (Value* input : graph.inputs()) {
      passed.symbols.offer(input);
    }
    // A patch erases only its anchor and earlier nodes.
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      Node& node = *next++;
      for (const Body& body : node.bodies) {
        // Patterns take their nodes to be valid, and a body with one that is not can only fail.
        if (std::none_of(body.graph->nodes().begin(), body.graph->nodes().end(), breaks_its_rule)) {
          walk(*body.graph, rewrites);
        }
      }
      for (Value* output : visit(graph, node, rewrites, passed)) {
        if (output != nullptr && output->producer != nullptr) {
          passed.symbols.offer(output);
        }
      }
    }
    return applied_ > before;
  }

 private:
  /// Applies the first rewrite that fits. Returns the node's outputs, or what has replaced them.
  Values visit(Graph& graph, Node& node, const Rewrites& rewrites, Passed& passed) {
    Patcher patcher(graph, node, options_.operators, passed);
    for (const Rewrite& rewrite : rewrites) {
      if (applied_ >= options_.limit || !is_anchor_of(rewrite, node)) {
        continue;
      }
      Values replacements = try_patch(patcher, rewrite);
      if (!replacements.empty()) {
        ++applied_;
        if (options_.trace) {
          options_.trace(fmt::format("rewrite {}: {} at {}", applied_, rewrite.name, node.label()));
        }
        patcher.commit(replacements);
        return replacements;
      }
    }
    return node.outputs;
  }

  static Values try_patch(Patcher& patcher, const Rewrite& rewrite) {
    try {
      return patcher.attempt(
          [&](Builder&, const Node& anchor) { return rewrite.patch(patcher, anchor); });
    } catch (const Error& error) {
      // Shapes may clash in a branch that never runs, and a size may have no source.
      if (error.code() == TENON_ERROR_INTERNAL || error.code() == TENON_ERROR_LIMIT) {
        throw;
      }
      return {};
    }
  }

  const RewriteOptions& options_;
  int64_t applied_ = 0;
};

}  // namespace

void rewrite_graph(Graph& graph, const RewriteOptions& options) {
  // Shape arithmetic goes first, since a Shape node counts as a second reader of its tensor.
  const std::vector<Rewrites> walks{
      in_turn({branch_rewrites(), sequence_rewrites(), cleanup_rewrites()}),
      layout_rewrites(),
      in_turn({activation_rewrites(), normalization_rewrites(), attention_rewrites(),
               weight_rewrites(), angle_rewrites()}),
  };
  RewriteDriver driver(options);
  for (int round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    for (const Rewrites& rewrites : walks) {
      changed |= driver.walk(graph, rewrites);
    }
    if (!changed) {
      return;
    }
    infer_graph(graph, options.operators, Folding::kOn);
  }
}

}  // namespace tenon
