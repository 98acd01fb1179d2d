// The kinds of step. The planner fills in their registers, in the order that each one states.
#pragma once

#include <memory>

#include "core/plan/partition_view.hpp"
#include "core/plan/plan.hpp"

namespace tenon {

/// What the binding step of a stage works through.
struct StageOutline {
  struct Key {
    const Value* value;
    /// Whether its elements matter, and not just its shape.
    bool elements;
  };
  struct Entry {
    const Node* node;
    /// Whether it is computed now, and not just inferred.
    bool arithmetic;
  };

  /// Values from earlier stages.
  std::vector<Key> keys;
  std::vector<Entry> entries;
};

/// Throws a node's error in a run. The model passed at load, so what is wrong now lies in the data.
[[noreturn]] void fail_in_run(const Node& node, const Error& error);

/// Reads the keys; writes those results of shape arithmetic that other steps read.
std::unique_ptr<Step> make_bind_step(StageOutline outline, const PlanOptions& options);

/// Reads the partition's inputs and writes its outputs.
std::unique_ptr<Step> make_partition_step(const BackendChoice& choice,
                                          std::shared_ptr<PartitionView> partition,
                                          const PlanOptions& options);

// These two read the node's inputs (kNowhere for those left out) and write its outputs.
std::unique_ptr<Step> make_reference_step(const Node& node, const std::string& backend,
                                          const OperatorSet& operators);
std::unique_ptr<Step> make_control_step(const Node& node);

/// Reads a value in one memory and writes it in another.
std::unique_ptr<Step> make_transfer_step();

}  // namespace tenon
