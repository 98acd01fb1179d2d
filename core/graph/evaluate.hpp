// Computes one node on the host: to fold it, for shape arithmetic, and as the `reference` backend.
#pragma once

#include <span>

#include "core/graph/operator.hpp"

namespace tenon {

/// Runs the operator's kernel; or, if it has none, evaluates its decomposition. The outputs are
/// already allocated in their checked shapes, unless their sizes depend on data.
void evaluate(const Node& node, const OperatorSet& operators, std::span<const Tensor* const> inputs,
              std::span<Tensor* const> outputs, uint64_t seed);

/// Likewise, from facts. Each input is a constant, or has a concrete shape if only that is read.
std::vector<Tensor> evaluate(const Node& node, const OperatorSet& operators,
                             std::span<const Fact* const> inputs, std::span<Fact* const> outputs,
                             uint64_t seed = 0);

/// Computes a node whose inputs are all constants, however large or random its outputs are.
std::vector<Tensor> evaluate_in_graph(const Node& node, const OperatorSet& operators,
                                      uint64_t seed);

/// Another seed, unrelated to both arguments.
uint64_t mix_seed(uint64_t seed, uint64_t salt);

}  // namespace tenon
