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

/// Gives the outputs of an inferred node their constants, if its inputs allow it and it is worth
/// the memory.
void fold(const Node& node, const OperatorSet& operators, std::span<const Fact* const> inputs,
          std::span<Fact* const> outputs);

/// Another seed, unrelated to both arguments.
uint64_t mix_seed(uint64_t seed, uint64_t salt);

}  // namespace tenon
