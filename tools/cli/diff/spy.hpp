// A backend that is linked into the command. It claims a whole model, and so sees the graph as
// other backends do: after rewrites, inside the bodies of If and Loop, and at each run's sizes.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "tenon/plugin/graph.hpp"
#include "tools/cli/trial/test_graph.hpp"

namespace tenon::cli {

inline constexpr const char* kSpyBackend = "diff-spy";

/// Tensors by name.
using Tensors = std::map<std::string, Array>;

/// A part of a model with no control flow in it.
class Region {
 public:
  explicit Region(const plugin::Partition& partition);

  const std::vector<TestNode>& nodes() const { return nodes_; }
  /// By the index of an operand.
  const std::vector<std::string>& names() const { return names_; }

  /// Some of the nodes, in order, as a graph of their own. Its outputs are what the rest would have
  /// read, so that a backend is as free to fuse as before. `known` has all that they read.
  TestGraph extract(std::span<const size_t> indices, const Tensors& known) const;

 private:
  TestPort port_for(const std::string& name, const Array& tensor, bool symbolic) const;

  std::vector<std::string> names_;
  std::vector<TestNode> nodes_;
  std::vector<std::string> outputs_;
  Tensors constants_;
  /// With negative ids for the sizes that are unknown at load.
  std::map<std::string, Dims> declared_dims_;
  /// Those whose elements decide a shape.
  std::set<std::string> shape_operands_;
};

/// Given a region's inputs, it adds at least the outputs. `visit` counts the region's earlier runs.
using RegionRunner = std::function<void(const Region& region, size_t visit, Tensors& tensors)>;

/// Adds the backend to the options. The runner serves every such backend in the process.
void add_spy(Options& options, RegionRunner runner);

}  // namespace tenon::cli
