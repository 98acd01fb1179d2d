// tenon check: runs ONNX test directories.

#include "tools/cli/compare.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/test_directory.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

std::vector<TestDirectory> find_cases(const std::vector<std::string>& folders) {
  std::vector<TestDirectory> cases;
  for (const std::string& folder : folders) {
    const std::vector<TestDirectory> found = find_test_directories(folder);
    if (found.empty()) {
      bad_input("{} holds no test directory ({} beside test_data_set_0)", folder, kTestModelFile);
    }
    cases.insert(cases.end(), found.begin(), found.end());
  }
  return cases;
}

Comparison check_data_set(const Runtime& runtime, Session& session, const std::string& folder,
                          const Tolerance& tolerance) {
  const Model& model = session.model();
  const std::vector<Value> inputs = load_data_set(runtime, folder, "input", model.inputs());
  const std::vector<Value> expected = load_data_set(runtime, folder, "output", model.outputs());
  for (size_t index = 0; index < inputs.size(); ++index) {
    session.set_input(index, inputs[index]);
  }
  session.run();

  Comparison result;
  for (size_t index = 0; index < expected.size(); ++index) {
    result.merge(compare(session.output(index), expected[index], tolerance),
                 fmt::format("output '{}'", model.outputs()[index].name));
  }
  return result;
}

Comparison check_case(const Runtime& runtime, const std::string& folder,
                      const Tolerance& tolerance) {
  Comparison result;
  bool loaded = false;
  try {
    const bool is_package = path_exists(path_in(folder, kPackageFile));
    Session session(runtime.load(is_package ? folder : path_in(folder, kTestModelFile)));
    loaded = true;
    const std::vector<std::string> data_sets = find_data_sets(folder);
    if (data_sets.empty()) {
      bad_input("there is no test_data_set_N folder");
    }
    for (const std::string& name : data_sets) {
      const auto run = [&] {
        return check_data_set(runtime, session, path_in(folder, name), tolerance);
      };
      result.merge(in_context(name, run), name);
    }
  } catch (const Error& error) {
    // A wrong option or a missing backend is no fault of this case, and would fail the others too.
    if (!loaded &&
        (error.code() == TENON_ERROR_INVALID_ARGUMENT || error.code() == TENON_ERROR_UNAVAILABLE)) {
      throw;
    }
    return failed_run(error);
  }
  return result;
}

void print_case(const TestDirectory& test, const Comparison& result, const Tolerance& tolerance) {
  if (!result.mismatch.empty()) {
    print_line(fmt::format("FAIL  {}: {}", test.name, on_one_line(result.mismatch)));
  } else if (tolerance.l2) {
    print_line(fmt::format("ok    {} (relative L2 error {:.2g})", test.name, result.relative_l2));
  } else {
    print_line(fmt::format("ok    {}", test.name));
  }
  flush_output();
}

}  // namespace

ExitStatus check_command(const Arguments& arguments) {
  const Tolerance& tolerance = arguments.check.tolerance;
  const std::vector<TestDirectory> cases = find_cases(arguments.check.folders);
  const Runtime runtime = create_runtime(arguments.common);

  Json results = Json::array();
  size_t failed = 0;
  for (const TestDirectory& test : cases) {
    const Comparison result = check_case(runtime, test.path, tolerance);
    failed += result.mismatch.empty() ? 0 : 1;
    if (arguments.common.json) {
      results.push(Json::object({{"name", test.name},
                                 {"path", test.path},
                                 {"passed", result.mismatch.empty()},
                                 {"message", result.mismatch},
                                 {"max_abs_error", result.max_abs_error},
                                 {"relative_l2", result.relative_l2}}));
    } else {
      print_case(test, result, tolerance);
    }
  }

  const size_t passed = cases.size() - failed;
  if (arguments.common.json) {
    Json::object({{"cases", results}, {"passed", passed}, {"failed", failed}}).print();
  } else {
    print_line(fmt::format("{} passed, {} failed", passed, failed));
  }
  return failed == 0 ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace tenon::cli
