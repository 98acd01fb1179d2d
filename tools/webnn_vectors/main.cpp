// webnn-vectors: builds each case with tenon::webnn, dispatches it, and judges its results.
#include <algorithm>
#include <filesystem>

#include "tools/cli/files.hpp"
#include "tools/cli/program.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"
#include "tools/webnn_vectors/arguments.hpp"
#include "tools/webnn_vectors/call.hpp"

namespace tenon::vectors {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_of(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (!cli::is_folder(path)) {
      files.emplace_back(path);
      continue;
    }
    const auto before = std::ssize(files);
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (entry.path().extension() == ".json") {
        files.push_back(entry.path());
      }
    }
    if (std::ssize(files) == before) {
      cli::bad_input("{}: there is no .json file in it", path);
    }
    std::sort(files.begin() + before, files.end());
  }
  return files;
}

Json cases_in(const std::string& path) {
  const std::string text = cli::read_file(path);
  Json cases;
  try {
    cases = Json::parse(text)["cases"];
  } catch (const std::runtime_error& error) {
    cli::bad_input("{}: it is not JSON: {}", path, error.what());
  }
  if (cases.items().empty()) {
    cli::bad_input("{}: it has no cases", path);
  }
  return cases;
}

Operands add_operands(webnn::GraphBuilder& builder, const Json& test, bool no_constants) {
  Operands operands;
  for (const std::string& name : test["inputs"].keys()) {
    const Json& tensor = test["inputs"][name];
    // As an input first, which checks the shape before anything is allocated for it.
    operands[name] = builder.input(name, descriptor_of(tensor));
    if (tensor["constant"].is_true() && !no_constants) {
      operands[name] = builder.constant(descriptor_of(tensor), bytes_of(tensor));
    }
  }
  for (const Json& op : test["operators"].items()) {
    Call call(builder, operands, op["arguments"]);
    const std::vector<webnn::Operand> results = call_operator(op["name"].text(), call);
    const Json& outputs = op["outputs"];
    const std::vector<std::string> names =
        outputs.items().empty() ? std::vector{outputs.text()} : outputs.texts();
    if (names.size() != results.size()) {
      cli::bad_input("{} has {} results, not {}", op["name"].text(), results.size(), names.size());
    }
    for (size_t index = 0; index < names.size(); ++index) {
      operands[names[index]] = results[index];
    }
  }
  return operands;
}

std::string text_of(const webnn::OperandDescriptor& descriptor) {
  return cli::type_text(TensorView(descriptor.data_type, descriptor.shape, nullptr));
}

/// Throws if the case fails.
void run_case(const webnn::Context& context, const Json& test, bool no_constants) {
  webnn::GraphBuilder builder(context);
  Operands operands = add_operands(builder, test, no_constants);
  const Json& expected = test["expectedOutputs"];
  Operands results;
  for (const std::string& name : expected.keys()) {
    const webnn::Operand& result = results[name] = operands[name];
    if (const auto wanted = descriptor_of(expected[name]);
        result && result.descriptor() != wanted) {
      cli::bad_input("{} is {}, not {}", name, text_of(result.descriptor()), text_of(wanted));
    }
  }
  const webnn::Graph graph = builder.build(results);

  webnn::NamedTensors inputs;
  for (const Port& port : graph.model().inputs()) {
    const webnn::Tensor tensor =
        context.create_tensor({.data_type = port.dtype, .shape = port.dims, .writable = true});
    context.write_tensor(tensor, bytes_of(test["inputs"][port.name]));
    inputs.emplace(port.name, tensor);
  }
  webnn::NamedTensors outputs;
  for (const Port& port : graph.model().outputs()) {
    outputs.emplace(
        port.name,
        context.create_tensor({.data_type = port.dtype, .shape = port.dims, .readable = true}));
  }
  context.dispatch(graph, inputs, outputs);
  for (const auto& output : outputs) {
    cli::in_context(output.first, [&] {
      compare(context.read_tensor(output.second), expected[output.first], test["tolerance"]);
    });
  }
}

cli::ExitStatus run_all(const Arguments& arguments) {
  const std::vector<fs::path> files = files_of(arguments.paths);
  const webnn::Context context(cli::create_runtime(arguments.common));
  size_t passed = 0;
  Json failures = Json::array();
  for (const fs::path& file : files) {
    const Json cases = cases_in(file.string());
    for (const Json& test : cases.items()) {
      try {
        run_case(context, test, arguments.no_constants);
        ++passed;
      } catch (const Error& error) {
        const std::string name = fmt::format("{}: {}", file.stem().string(), test["name"].text());
        const std::string reason = cli::on_one_line(error.what());
        failures.push(Json::object({{"case", name}, {"reason", reason}}));
        if (!arguments.common.json) {
          cli::print_line(fmt::format("FAIL {}: {}", name, reason));
        }
      }
    }
  }
  const size_t failed = failures.items().size();
  if (arguments.common.json) {
    Json::object({{"backend", context.backend()},
                  {"passed", passed},
                  {"failed", failed},
                  {"failures", failures}})
        .print();
  } else {
    cli::print_line(fmt::format("{} passed, {} failed", passed, failed));
  }
  return failed == 0 ? cli::ExitStatus::kSuccess : cli::ExitStatus::kFailure;
}

}  // namespace
}  // namespace tenon::vectors

int main(int argc, char** argv) {
  using namespace tenon;
  return cli::run_program([&] {
    const std::optional<vectors::Arguments> arguments = vectors::parse_arguments(argc, argv);
    return arguments ? vectors::run_all(*arguments) : cli::ExitStatus::kSuccess;
  });
}
