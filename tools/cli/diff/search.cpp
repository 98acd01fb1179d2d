#include "tools/cli/diff/search.hpp"

#include <algorithm>
#include <numeric>

namespace tenon::cli {
namespace {

/// A loop's body is compared in its first iterations only, since each takes a model for each node.
constexpr size_t kMostVisitsCompared = 8;
/// Leaving nodes out one by one takes a run for each.
constexpr size_t kMostNodesToThin = 32;

std::vector<size_t> index_range(size_t begin, size_t end) {
  std::vector<size_t> indices(end - begin);
  std::iota(indices.begin(), indices.end(), begin);
  return indices;
}

Arrays tensors_at(const std::vector<TestPort>& ports, const Tensors& tensors) {
  Arrays arrays;
  for (const TestPort& port : ports) {
    arrays.push_back(tensors.at(port.name));
  }
  return arrays;
}

}  // namespace

void Search::visit(const Region& region, size_t earlier_visits, Tensors& tensors) {
  const size_t count = region.nodes().size();
  if (earlier_visits >= kMostVisitsCompared) {
    run_reference(region.extract(index_range(0, count), tensors), tensors);
    return;
  }
  for (size_t index = 0; index < count; ++index) {
    run_reference(region.extract({&index, 1}, tensors), tensors);
    if (!cumulative_) {
      check_alone(region, index, tensors);
    }
  }
  if (cumulative_) {
    measure_drift(region, tensors);
    if (!culprit_) {
      find_fault_among_all(region, tensors);
    }
  }
}

void Search::run_reference(const TestGraph& graph, Tensors& tensors) const {
  const Arrays outputs =
      run_once(harness_.load_reference(graph), tensors_at(graph.inputs, tensors));
  for (size_t index = 0; index < outputs.size(); ++index) {
    tensors.insert_or_assign(graph.outputs[index].name, outputs[index]);
  }
}

Allowance Search::allowance_of(const TestGraph& graph) const {
  Allowance allowance = allowance_for(graph, harness_.precision());
  allowance.share = tolerance_.value_or(allowance.share);
  return allowance;
}

Culprit Search::attempt(TestGraph graph, const Tensors& tensors) const {
  DataSet data{tensors_at(graph.inputs, tensors), tensors_at(graph.outputs, tensors)};
  Culprit result{{}, {}, allowance_of(graph), {}};
  try {
    const Model model = harness_.load(graph, {.fallback = cumulative_});
    // Rounding a node's inputs is no fault of the node, though Floor or Less would magnify it.
    if (bits_of(harness_.precision()) < 32) {
      for (Array& input : data.inputs) {
        input = input.rounded_to(harness_.precision());
      }
      data.outputs = run_once(harness_.load_reference(graph), data.inputs);
    }
    result.comparison = judge(graph, run_once(model, data.inputs), data.outputs, result.allowance);
  } catch (const Error& error) {
    result.comparison = failed_run(error);
  }
  result.graph = std::move(graph);
  result.data = std::move(data);
  return result;
}

void Search::record(const TestNode& node, NodeResult::Status status, const Comparison& comparison) {
  const NodeResult result{node.name, node.op, status, comparison};
  const auto [place, is_new] = result_of_.emplace(&node, results_.size());
  if (is_new) {
    results_.push_back(result);
    return;
  }
  NodeResult& earlier = results_[place->second];
  const bool is_worse = status == NodeResult::Status::kWrong ||
                        comparison.relative_l2 > earlier.comparison.relative_l2;
  if (is_worse && earlier.status != NodeResult::Status::kWrong) {
    earlier = result;
  }
}

void Search::check_alone(const Region& region, size_t index, const Tensors& tensors) {
  const TestNode& node = region.nodes()[index];
  try {
    const Culprit result = attempt(region.extract({&index, 1}, tensors), tensors);
    const bool is_wrong = !result.comparison.mismatch.empty();
    record(node, is_wrong ? NodeResult::Status::kWrong : NodeResult::Status::kRight,
           result.comparison);
    if (is_wrong && !culprit_) {
      culprit_ = result;
    }
  } catch (const Declined& declined) {
    record(node, NodeResult::Status::kDeclined, {declined.what()});
  }
}

/// Runs the region with every value as an output, which keeps the backend from fusing any.
void Search::measure_drift(const Region& region, const Tensors& tensors) {
  TestGraph graph = region.extract(index_range(0, region.nodes().size()), tensors);
  const Allowance allowance = allowance_of(graph);
  graph.outputs.clear();
  for (const TestNode& node : region.nodes()) {
    graph.outputs.push_back({node.outputs.front()});
  }
  try {
    const Model model = harness_.load(graph, {.check_buffers = false, .fallback = true});
    std::set<std::string> declined;
    for (const tenon_placement& placement : model.placement()) {
      if (placement.backend == std::string_view(kReference)) {
        declined.insert(placement.node);
      }
    }
    const Arrays actual = run_once(model, tensors_at(graph.inputs, tensors));
    for (size_t index = 0; index < actual.size(); ++index) {
      const TestNode& node = region.nodes()[index];
      const Comparison comparison = judge({.outputs = {graph.outputs[index]}}, {actual[index]},
                                          {tensors.at(node.outputs.front())}, allowance);
      const auto status =
          comparison.mismatch.empty() ? NodeResult::Status::kRight : NodeResult::Status::kWrong;
      record(node, declined.contains(node.name) ? NodeResult::Status::kDeclined : status,
             comparison);
    }
  } catch (const Declined& declined) {
    for (const TestNode& node : region.nodes()) {
      record(node, NodeResult::Status::kDeclined, {declined.what()});
    }
  } catch (const Error& error) {
    record(region.nodes().back(), NodeResult::Status::kWrong, failed_run(error));
  }
}

std::optional<Culprit> Search::fault_in(const Region& region, const Indices& indices,
                                        const Tensors& tensors) const {
  try {
    Culprit result = attempt(region.extract(indices, tensors), tensors);
    return result.comparison.mismatch.empty() ? std::nullopt : std::optional(std::move(result));
  } catch (const Declined&) {
    return std::nullopt;
  }
}

/// Finds where the region's first nodes stop being right, and then how few of them it takes.
void Search::find_fault_among_all(const Region& region, const Tensors& tensors) {
  const auto still_fails = [&](const Indices& indices) {
    std::optional<Culprit> fault = fault_in(region, indices, tensors);
    if (!fault) {
      return false;
    }
    culprit_ = std::move(fault);
    return true;
  };
  // Later nodes may hide an error, so the drift tells where to look first.
  const std::vector<TestNode>& nodes = region.nodes();
  const auto drifted = std::find_if(nodes.begin(), nodes.end(), [this](const TestNode& node) {
    return result_of_.contains(&node) &&
           results_[result_of_.at(&node)].status == NodeResult::Status::kWrong;
  });
  size_t wrong = drifted - nodes.begin() + 1;
  if (drifted == nodes.end() || !still_fails(index_range(0, wrong))) {
    wrong = nodes.size();
    if (!still_fails(index_range(0, wrong))) {
      return;
    }
  }
  for (size_t right = 0; wrong - right > 1;) {
    const size_t middle = std::midpoint(right, wrong);
    (still_fails(index_range(0, middle)) ? wrong : right) = middle;
  }

  size_t length = 1;
  while (length < wrong && !still_fails(index_range(wrong - length, wrong))) {
    length *= 2;
  }
  Indices needed = index_range(wrong - std::min(length, wrong), wrong);
  for (size_t at = 0; at + 1 < needed.size() && needed.size() <= kMostNodesToThin;) {
    Indices fewer = needed;
    std::erase(fewer, needed[at]);
    if (still_fails(fewer)) {
      needed = std::move(fewer);
    } else {
      ++at;
    }
  }
}

}  // namespace tenon::cli
