// Adds nodes in front of an existing one, for decompositions and rewrites.
#pragma once

#include <string_view>
#include <vector>

#include "core/graph/operator.hpp"

namespace tenon {

/// Each node is checked and inferred as it is added, and one with constant inputs is folded away.
///
///   Value* gate = builder.add("Sigmoid", {x});
///   return {builder.add("Mul", {x, gate})};
///
/// Add nodes in separate statements or inside braces: the order of function arguments is not fixed.
class Builder {
 public:
  Builder(Graph& graph, Node& anchor, const OperatorSet& operators)
      : graph_(graph), anchor_(anchor), operators_(operators) {}

  Value* add(std::string_view op, std::vector<Value*> inputs, Attributes attributes = {});
  std::vector<Value*> add_many(size_t output_count, std::string_view op, std::vector<Value*> inputs,
                               Attributes attributes = {});

  Value* constant(Tensor tensor);
  /// A list of int64.
  Value* integers(const Ints& values) { return constant(Tensor::list(values)); }

  Graph& graph() const { return graph_; }
  const OperatorSet& operators() const { return operators_; }
  /// The nodes added so far, in order.
  const std::vector<Node*>& added() const { return added_; }

  /// Runs a patch on the anchor. Returns its replacements, having checked that their types and
  /// shapes can be the anchor's; or none, with nothing added, if it gave up.
  std::vector<Value*> attempt(const Patch& patch);
  /// Takes back all that was added.
  void discard();
  /// Moves the anchor's readers to the replacements, and erases it and whatever only it needed.
  /// A replacement may be null for an output that is unused.
  void commit(const std::vector<Value*>& replacements);

 private:
  Graph& graph_;
  Node& anchor_;
  const OperatorSet& operators_;
  std::vector<Node*> added_;
};

}  // namespace tenon
