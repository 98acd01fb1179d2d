// Compares a backend with the reference on the regions of a model, and keeps what it finds.
#pragma once

#include "tools/cli/diff/spy.hpp"
#include "tools/cli/trial/harness.hpp"
#include "tools/cli/trial/judge.hpp"

namespace tenon::cli {

struct NodeResult {
  enum class Status { kRight, kWrong, kDeclined, kUnchecked };

  std::string name;
  std::string op;
  Status status;
  /// With the reason, if it is wrong or declined.
  Comparison comparison;
};

/// Nodes that the backend gets wrong on the reference's inputs; the last is the first wrong node.
struct Culprit {
  TestGraph graph;
  DataSet data;
  Allowance allowance;
  Comparison comparison;
};

class Search {
 public:
  Search(const Harness& harness, bool cumulative, std::optional<double> tolerance)
      : harness_(harness), cumulative_(cumulative), tolerance_(tolerance) {}

  /// A RegionRunner. The model goes on with the reference's results.
  void visit(const Region& region, size_t earlier_visits, Tensors& tensors);

  /// One for each node that ran, from its worst run.
  const std::vector<NodeResult>& results() const { return results_; }
  const std::optional<Culprit>& culprit() const { return culprit_; }

 private:
  using Indices = std::vector<size_t>;

  void run_reference(const TestGraph& graph, Tensors& tensors) const;
  /// Throws Declined.
  Culprit attempt(TestGraph graph, const Tensors& tensors) const;
  void record(const TestNode& node, NodeResult::Status status, const Comparison& comparison);
  void check_alone(const Region& region, size_t index, const Tensors& tensors);
  void measure_drift(const Region& region, const Tensors& tensors);
  std::optional<Culprit> fault_in(const Region& region, const Indices& indices,
                                  const Tensors& tensors) const;
  void find_fault_among_all(const Region& region, const Tensors& tensors);
  Allowance allowance_of(const TestGraph& graph) const;

  const Harness& harness_;
  bool cumulative_;
  std::optional<double> tolerance_;
  std::vector<NodeResult> results_;
  std::map<const TestNode*, size_t> result_of_;
  std::optional<Culprit> culprit_;
};

}  // namespace tenon::cli
