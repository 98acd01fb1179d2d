// tenon convert: writes a package, and says what that saves and what it costs.
#include <limits>
#include <map>

#include "tenon/files.hpp"
#include "tools/cli/compare.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/inputs.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

struct SampleRun {
  std::vector<Port> ports;
  std::vector<Value> outputs;
};

SampleRun run_sample(const Model& model, const Inputs& inputs) {
  Session session(model);
  set_inputs(session, inputs);
  session.run();
  SampleRun result{model.outputs(), {}};
  for (size_t index = 0; index < result.ports.size(); ++index) {
    result.outputs.push_back(session.output(index));
  }
  return result;
}

Json changes_json(const SampleRun& before, const SampleRun& after) {
  const Tolerance any_error{.l2 = std::numeric_limits<double>::max()};
  Json changes = Json::array();
  for (size_t index = 0; index < before.ports.size(); ++index) {
    const Comparison change = compare(after.outputs[index], before.outputs[index], any_error);
    changes.push(Json::object({{"name", before.ports[index].name},
                               {"relative_l2", change.relative_l2},
                               {"max_abs_error", change.max_abs_error},
                               {"message", change.mismatch}}));
  }
  return changes;
}

Json sizes_json(const std::string& folder) {
  const std::string text = read_file(path_in(folder, kPackageFile));
  const Json graph = Json::parse(text);
  std::map<std::string, size_t> counts;
  for (const Json& weight : graph["weights"].items()) {
    ++counts[weight["encoding"].text()];
  }
  Json tensors = Json::object();
  for (const auto& [encoding, count] : counts) {
    tensors.add(encoding, count);
  }
  return Json::object({{"path", folder},
                       {"graph_bytes", text.size()},
                       {"weights_bytes", graph["weights_file"]["bytes"]},
                       {"raw_bytes", graph["weights_file"]["decoded_bytes"]},
                       {"tensors", tensors}});
}

void print_conversion(const Json& result) {
  const double raw = result["raw_bytes"].number();
  const double stored = result["weights_bytes"].number();
  print_line("Wrote " + result["path"].text());
  print_line("  graph    " + bytes_text(result["graph_bytes"].number()));
  print_line(stored < raw
                 ? fmt::format("  weights  {}, {:.1f}% of {}; saved {}", bytes_text(stored),
                               100 * stored / raw, bytes_text(raw), bytes_text(raw - stored))
                 : fmt::format("  weights  {}; saved nothing", bytes_text(stored)));
  std::vector<std::string> counts;
  for (const std::string& encoding : result["tensors"].keys()) {
    counts.push_back(fmt::format("{} in {}", result["tensors"][encoding].text(), encoding));
  }
  print_line("  tensors  " + (counts.empty() ? "none" : join(counts, ", ")));
  if (result["outputs"].items().empty()) {
    return;
  }
  print_line("Change in the outputs");
  Table table("lrrl");
  table.add({"output", "relative L2", "largest", ""});
  const auto amount = [](const Json& error) {
    return error.is_null() ? "-" : fmt::format("{:.3g}", error.number());
  };
  for (const Json& change : result["outputs"].items()) {
    table.add({change["name"].text(), amount(change["relative_l2"]),
               amount(change["max_abs_error"]), change["message"].text()});
  }
  table.print();
}

}  // namespace

ExitStatus convert_command(const Arguments& arguments) {
  const auto& [folder, encoding] = arguments.convert;
  const Runtime runtime = create_runtime(arguments.common);
  // The original runs first: bad inputs then write nothing, and it may be what is replaced.
  Inputs inputs;
  std::optional<SampleRun> before;
  if (!arguments.inputs.files.empty()) {
    const Model original = runtime.load(arguments.model);
    inputs = read_inputs(runtime, original, arguments.inputs);
    before = run_sample(original, inputs);
  }

  convert(runtime, arguments.model, folder, encoding);
  Json result = sizes_json(folder);
  if (before) {
    // A folder of weights is the original's.
    const Model package =
        runtime.load(path_in(folder, kPackageFile), Options{{"model.weight_dir", ""}});
    result.add("outputs", changes_json(*before, run_sample(package, inputs)));
  }
  if (arguments.common.json) {
    result.print();
  } else {
    print_conversion(result);
  }
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli
