// tenon diff: names the first node where a backend departs from the reference.
#include <algorithm>

#include "os/library.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/cli/diff/search.hpp"
#include "tools/cli/generate.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// By status.
constexpr const char* kNodeStatusNames[] = {"right", "wrong", "declined", "unchecked"};

/// For the graphs that are cut from the model, to which its own keys mean nothing.
CommonArguments without_model_keys(CommonArguments common) {
  std::erase_if(common.settings, [](const std::string& setting) {
    return setting.starts_with("dims.") || setting.starts_with("hints.") ||
           setting.starts_with("model.");
  });
  return common;
}

/// The harness's runtime has given every warning about plugins already.
Options quiet_options(const CommonArguments& common) {
  Options options = runtime_options(common);
  options.set_log(nullptr);
  return options;
}

/// The whole model as users run it, against the session's outputs.
Comparison compare_whole_model(const Arguments& arguments, const Inputs& inputs, Session& expected,
                               const Allowance& allowance) {
  Options options = quiet_options(arguments.common);
  if (!arguments.common.strict) {
    options.set("runtime.backends", *arguments.common.backends + "," + kReference);
  }
  Session session(Runtime(options).load(arguments.model));
  Comparison result;
  try {
    set_inputs(session, inputs);
    session.run();
  } catch (const Error& error) {
    return {error.what()};
  }
  const std::vector<Port>& ports = session.model().outputs();
  for (size_t index = 0; index < ports.size(); ++index) {
    result.merge(compare(session.output(index), expected.output(index), {.l2 = allowance.share}),
                 fmt::format("output '{}'", ports[index].name));
  }
  return result;
}

void add_unchecked_nodes(const Model& model, std::vector<NodeResult>& results) {
  const std::set<std::string_view> others{kSpyBackend, kReference, "host"};
  const Error reason(TENON_ERROR_UNSUPPORTED, "the reference cannot run it");
  for (const tenon_placement& node : model.placement()) {
    if (!others.contains(node.backend)) {
      results.push_back({node.node, node.op, NodeResult::Status::kUnchecked, failed_run(reason)});
    }
  }
}

std::string check_command_for(const Arguments& arguments, const Culprit& culprit) {
  Tolerance widest{0, 0};
  for (const Array& output : culprit.data.outputs) {
    const Tolerance tolerance = tolerance_for(output, culprit.allowance);
    widest = {std::max(widest.rtol, tolerance.rtol), std::max(widest.atol, tolerance.atol)};
  }
  std::vector<std::string> words = words_of(without_model_keys(arguments.common));
  words.insert(words.begin(),
               {os::program_path(), "check", *arguments.diff.dump, "--backend",
                *arguments.common.backends + "," + kReference, "--rtol",
                fmt::format("{:.3g}", widest.rtol), "--atol", fmt::format("{:.3g}", widest.atol),
                "--set", "model.rewrites=false", "--set", "runtime.check_buffers=true"});
  return command_line(words);
}

Json comparison_json(const Comparison& comparison) {
  return Json::object({{"message", comparison.mismatch},
                       {"max_abs_error", comparison.max_abs_error},
                       {"relative_l2", comparison.relative_l2}});
}

Json culprit_json(const Culprit& culprit) {
  const std::vector<TestNode>& nodes = culprit.graph.nodes;
  Json result = comparison_json(culprit.comparison);
  result.add("node", nodes.back().name);
  result.add("op", nodes.back().op);
  Json inputs = Json::array();
  for (const Array& input : culprit.data.inputs) {
    inputs.push(type_text(input.view()));
  }
  result.add("inputs", inputs);
  Json others = Json::array();
  for (const TestNode& node : std::span(nodes).first(nodes.size() - 1)) {
    others.push(Json::object({{"node", node.name}, {"op", node.op}}));
  }
  result.add("only_with", others);
  return result;
}

Json nodes_json(const std::vector<NodeResult>& results) {
  Json nodes = Json::array();
  for (const NodeResult& result : results) {
    Json node = comparison_json(result.comparison);
    node.add("node", result.name);
    node.add("op", result.op);
    node.add("result", kNodeStatusNames[static_cast<size_t>(result.status)]);
    nodes.push(std::move(node));
  }
  return nodes;
}

void print_node_results(const std::vector<NodeResult>& results, bool lists_all) {
  Table table("llrrl");
  table.add({"node", "operator", "relative L2", "largest error", ""});
  std::array<size_t, std::size(kNodeStatusNames)> counts{};
  for (const NodeResult& result : results) {
    const auto status = static_cast<size_t>(result.status);
    ++counts[status];
    if (lists_all || result.status == NodeResult::Status::kWrong) {
      table.add({result.name, result.op, fmt::format("{:.2g}", result.comparison.relative_l2),
                 fmt::format("{:.2g}", result.comparison.max_abs_error), kNodeStatusNames[status]});
    }
  }
  const auto [right, wrong, declined, unchecked] = counts;
  if (lists_all || wrong > 0) {
    table.print(0);
    print_line();
  }
  print_line(fmt::format("{}: {} right, {} wrong, {} declined{}", count_of(results.size(), "node"),
                         right, wrong, declined,
                         unchecked > 0 ? fmt::format(", {} unchecked", unchecked) : ""));
}

void print_culprit(const Json& culprit) {
  const auto label = [](const Json& node) {
    return fmt::format("'{}' ({})", node["node"].text(), node["op"].text());
  };
  print_line("First wrong node: " + label(culprit));
  std::vector<std::string> others;
  for (const Json& node : culprit["only_with"].items()) {
    others.push_back(label(node));
  }
  if (!others.empty()) {
    print_line("  only together with: " + join(others, ", "));
  }
  print_line("  inputs: " + join(culprit["inputs"].texts(), ", "));
  print_line("  " + culprit["message"].text());
  if (!culprit["repeat"].is_null()) {
    print_line("  repeat: " + culprit["repeat"].text());
  }
}

}  // namespace

ExitStatus diff_command(const Arguments& arguments) {
  const CommonArguments& common = arguments.common;
  const auto& [cumulative, tolerance, dump] = arguments.diff;
  if (!common.backends || common.backends->find(',') != std::string::npos) {
    bad_input("name the one backend to compare with the reference, such as --backend cpu");
  }
  const Harness harness(runtime_options(without_model_keys(common)), *common.backends);
  Search search(harness, cumulative, tolerance);

  Options options = quiet_options(common);
  // The backend gets only what the reference cannot run, such as the nodes of kernel specs.
  options.set("runtime.backends", join({kSpyBackend, kReference, harness.backend()}, ","))
      .set("runtime.fallback", false);
  add_spy(options, std::bind_front(&Search::visit, &search));
  const Runtime runtime(options);
  Session session(runtime.load(arguments.model));
  const Inputs inputs = example_inputs(runtime, session.model(), arguments);
  set_inputs(session, inputs);
  session.run();

  std::vector<NodeResult> results = search.results();
  if (std::all_of(results.begin(), results.end(), [](const NodeResult& result) {
        return result.status == NodeResult::Status::kDeclined;
      })) {
    bad_input(
        "the backend '{}' takes no node of this model that the reference can run, so there is "
        "nothing to compare",
        harness.backend());
  }
  add_unchecked_nodes(session.model(), results);
  const Comparison outputs = compare_whole_model(
      arguments, inputs, session,
      tolerance ? Allowance{*tolerance} : allowance_for_model(harness.precision()));
  Json culprit;
  if (const std::optional<Culprit>& found = search.culprit()) {
    culprit = culprit_json(*found);
    if (dump) {
      write_test_directory(*dump, found->graph, {found->data});
      culprit.add("repeat", check_command_for(arguments, *found));
    }
  }

  const bool agrees = culprit.is_null() && outputs.mismatch.empty();
  if (common.json) {
    Json::object({{"backend", harness.backend()},
                  {"precision", name_of(harness.precision())},
                  {"nodes", nodes_json(results)},
                  {"outputs", comparison_json(outputs)},
                  {"first_wrong", culprit}})
        .print();
    return agrees ? ExitStatus::kSuccess : ExitStatus::kFailure;
  }
  print_node_results(results, cumulative || common.verbose);
  print_line(
      outputs.mismatch.empty()
          ? fmt::format("The model's outputs agree (relative L2 error {:.2g})", outputs.relative_l2)
          : "The model's outputs differ: " + outputs.mismatch);
  if (!culprit.is_null()) {
    print_culprit(culprit);
  } else if (!agrees && !cumulative) {
    print_line("Each node is right alone; --cumulative looks for drift and for faults of fusion");
  }
  return agrees ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace tenon::cli
