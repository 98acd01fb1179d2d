// Works out facts about values by applying their operators' rules.
#pragma once

#include <span>

#include "core/graph/operator.hpp"

namespace tenon {

enum class Folding {
  kOff,  // types and shapes only
  kOn,   // also symbolic elements, and constants: small ones at once, large ones when read
};

/// Sets the facts of a node's outputs from those of its inputs.
void infer_node(Node& node, const OperatorSet& operators, Folding folding);

/// Whether inference found every output to be a constant.
bool is_folded(const Node& node);

/// Infers every node afresh, bodies included. With folding, nodes whose outputs turn out to be
/// constants are then erased, along with all that became dead.
void infer_graph(Graph& graph, const OperatorSet& operators, Folding folding);

/// Applies the shape rule alone, to outputs whose element types are set.
void infer_shapes(const Node& node, std::span<const Fact* const> inputs,
                  std::span<Fact* const> outputs);

/// Throws if the type's sizes are all known, and pass the limit on a tensor. That is for a value
/// which will be computed: a rewrite may yet remove one that inference has met.
void check_tensor_bytes(const Type& type);

/// Throws the exception being handled again, with the node's name in front.
[[noreturn]] void rethrow_at(const Node& node);

}  // namespace tenon
