// Constant folding: lazy, and bounded in memory and in work.
#pragma once

#include <deque>
#include <span>

#include "core/graph/operator.hpp"

namespace tenon {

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

}  // namespace tenon
