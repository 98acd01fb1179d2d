// A rewrite is a named patch: it looks back from one node, its anchor, and builds what replaces it.
#pragma once

#include <string_view>
#include <vector>

#include "ops/rewrites/dims_operator.hpp"
#include "ops/rewrites/duplicates.hpp"
#include "ops/support/building.hpp"

namespace tenon {

/// What a walk through a graph has learnt from the nodes that it has passed.
struct Passed {
  SymbolSources symbols;
  Duplicates duplicates;
};

/// The builder that patches use, which can also turn symbolic sizes into values.
class Patcher : public Builder {
 public:
  Patcher(Graph& graph, Node& anchor, const OperatorSet& operators, Passed& passed)
      : Builder(graph, anchor, operators), passed_(passed) {}

  Passed& passed() const { return passed_; }
  /// A list of int64.
  Value* sizes(const Shape& sizes) {
    return passed_.symbols.materialize(*this, sizes, {DType::kInt64, Shape{std::ssize(sizes)}});
  }
  /// x itself if it has that shape.
  Value* reshaped(Value* x, const Shape& shape) {
    return x->type.shape == shape ? x : reshape_to(*this, x, {sizes(shape)});
  }

 private:
  Passed& passed_;
};

struct Rewrite {
  const char* name;
  /// The operators of its anchor; none for all.
  std::vector<std::string_view> anchors;
  /// Gives up by returning no values, or by throwing any error but an internal one.
  Values (*patch)(Patcher&, const Node&);
};

using Rewrites = std::vector<Rewrite>;

// These simplify.
Rewrites branch_rewrites();
Rewrites cleanup_rewrites();
Rewrites layout_rewrites();
Rewrites sequence_rewrites();

// These fuse, and expect a simplified graph.
Rewrites activation_rewrites();
Rewrites angle_rewrites();
Rewrites attention_rewrites();
Rewrites normalization_rewrites();
Rewrites weight_rewrites();

}  // namespace tenon
