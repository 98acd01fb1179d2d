// Computes one node on the host: to fold it, for shape arithmetic, and as the `reference` backend.
#pragma once

#include <deque>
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

/// The large constants that folding read last. An unrolled loop cuts one row after another from a
/// table, which should not be decoded for each.
class RecentConstants {
 public:
  /// The same elements, in memory.
  ConstantPtr resident(const ConstantPtr& constant);

 private:
  /// Each with its copy in memory, the oldest first.
  std::deque<std::pair<ConstantPtr, ConstantPtr>> entries_;
  size_t bytes_ = 0;
};

/// Gives the outputs of an inferred node their constants, if its inputs allow it and it is worth
/// the memory.
void fold(const Node& node, const OperatorSet& operators, std::span<const Fact* const> inputs,
          std::span<Fact* const> outputs, RecentConstants& recent);

/// Another seed, unrelated to both arguments.
uint64_t mix_seed(uint64_t seed, uint64_t salt);

}  // namespace tenon
