// A partition, as a graph of the driver that the host can run.
#pragma once

#include "tenon/plugin/backend.hpp"
#include "webnn/driver.hpp"
#include "webnn/weights.hpp"

namespace tenon::delegate {

/// The graphs that programs hold. Safe from any thread.
class LiveGraphs {
 public:
  void add(const std::shared_ptr<const Graph>& graph);
  void trim();

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Graph>> graphs_;
};

/// Rebuilds a partition of fixed shapes through the driver. With `use_cache`, the driver's graph
/// comes from the host's compile cache if it is there, and otherwise goes into it.
std::unique_ptr<plugin::Program> compile_partition(const plugin::Partition& partition,
                                                   const Driver& driver, WeightPool& weights,
                                                   LiveGraphs& graphs, plugin::Context context,
                                                   bool use_cache);

}  // namespace tenon::delegate
