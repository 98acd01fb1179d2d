// A backend's answers, against the reference's.
#include <algorithm>

#include "tools/cli/conform/cases.hpp"
#include "tools/cli/files.hpp"

namespace tenon::cli {
namespace {

bool was_decomposed(const TestGraph& graph, const Model& model) {
  const std::vector<tenon_placement> placement = model.placement();
  return graph.nodes.size() == 1 &&
         std::none_of(placement.begin(), placement.end(), [&graph](const tenon_placement& node) {
           return std::string_view(node.op).ends_with(graph.nodes.front().op);
         });
}

std::string run_example(const Harness& harness, const Example& example,
                        const std::optional<std::string>& dump) {
  Trial trial(example, harness);
  try {
    Session session(harness.load(trial.graph(), {.rewrites = example.rewrites}));
    for (const DataSet& data_set : trial.data_sets()) {
      trial.verify(data_set, run_on(session, data_set.inputs));
    }
    return was_decomposed(trial.graph(), session.model()) ? kThroughDecomposition : "";
  } catch (const Error&) {
    if (dump) {
      write_test_directory(path_in(*dump, example.name), trial.graph(), trial.data_sets());
    }
    throw;
  }
}

}  // namespace

void add_example_cases(Cases& cases, const SharedHarness& harness, const std::string& prefix,
                       const std::vector<Example>& examples,
                       const std::optional<std::string>& dump) {
  for (const Example& example : examples) {
    cases.push_back(
        {prefix + "/" + example.name, [=] { return run_example(*harness, example, dump); }});
  }
}

}  // namespace tenon::cli
