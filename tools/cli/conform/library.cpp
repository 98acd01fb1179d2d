// From a library's file to the cases for all that it offers.
#include <algorithm>
#include <cstring>

#include "tools/cli/conform/cases.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"
#include "tools/cli/trial/system.hpp"

namespace tenon::cli {
namespace {

/// Each '*' stands for any text.
bool matches_pattern(std::string_view name, std::string_view pattern) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return name == pattern;
  }
  if (!name.starts_with(pattern.substr(0, star))) {
    return false;
  }
  for (size_t skipped = star; skipped <= name.size(); ++skipped) {
    if (matches_pattern(name.substr(skipped), pattern.substr(star + 1))) {
      return true;
    }
  }
  return false;
}

/// An entry function has no argument through which to keep these.
struct {
  tenon_plugin_entry_fn entry = nullptr;
  const tenon_host* host = nullptr;
  const tenon_plugin* table = nullptr;
} tested_library;

const tenon_plugin* TENON_CALL enter_tested_library(const tenon_host* host) {
  tested_library.host = host;
  tested_library.table = tested_library.entry(host);
  return tested_library.table;
}

/// What an older plugin's struct lacks is zero.
template <class Table>
Table whole_table(const Table& given) {
  Table table{};
  std::memcpy(&table, &given, std::min<size_t>(given.size, sizeof(Table)));
  return table;
}

Options options_with_library(CommonArguments common) {
  common.backends.reset();
  Options options = runtime_options(common);
  // As a linked-in plugin it comes before any namesake in a folder, of which no warning is wanted.
  options.ignore_environment().add_plugin(enter_tested_library);
  if (!common.verbose) {
    options.set_log(nullptr);
  }
  return options;
}

std::vector<std::string> backends_to_test(const Json& library, const CommonArguments& common) {
  std::vector<std::string> offered;
  for (const Json& backend : library["backends"].items()) {
    offered.push_back(backend["name"].text());
  }
  if (!common.backends) {
    return offered;
  }
  std::vector<std::string> chosen = split(*common.backends, ',');
  for (const std::string& name : chosen) {
    if (std::find(offered.begin(), offered.end(), name) == offered.end()) {
      bad_input("the library has no backend '{}'; it has {}", name,
                offered.empty() ? "none" : join(offered, ", "));
    }
  }
  return chosen;
}

Cases filtered(Cases cases, const std::vector<std::string>& filters) {
  std::vector<std::string> patterns;
  for (const std::string& filter : filters) {
    // A whole name stands for that case alone, though it may be the start of others.
    const bool is_name = std::any_of(cases.begin(), cases.end(),
                                     [&](const Case& test) { return test.name == filter; });
    patterns.push_back(is_name ? filter : "*" + filter + "*");
  }
  std::erase_if(cases, [&patterns](const Case& test) {
    return std::none_of(patterns.begin(), patterns.end(), [&test](const std::string& pattern) {
      return matches_pattern(test.name, pattern);
    });
  });
  if (cases.empty()) {
    bad_input("no case has '{}' in its name (--verbose lists the cases as they run)",
              join(filters, "' or '"));
  }
  return cases;
}

}  // namespace

Cases cases_for_library(const Arguments& arguments) {
  const auto& conform = arguments.conform;
  tested_library.entry = load_plugin_entry(conform.library);
  const auto harness_for = [&arguments](const std::string& backend) {
    return std::make_shared<const Harness>(options_with_library(arguments.common), backend);
  };
  const SharedHarness reference = harness_for(kReference);
  // The built-in backend is listed first, and then what is linked in.
  const Json& library = reference->description()["libraries"].items().at(1);
  if (!library["reason"].text().empty()) {
    bad_input("{} is refused: {}", conform.library, library["reason"].text());
  }

  Cases cases;
  for (const std::string& backend : backends_to_test(library, arguments.common)) {
    const SharedHarness harness = harness_for(backend);
    const std::vector<Example> examples = all_examples(conform.recipes);
    add_contract_cases(cases, harness, examples);
    add_example_cases(cases, harness, backend, examples, conform.dump);
  }
  const tenon_plugin table = whole_table(*tested_library.table);
  for (const tenon_decoder* decoder : std::span(table.decoders, table.decoder_count)) {
    add_decoder_cases(cases, whole_table(*decoder), *tested_library.host);
  }
  for (const tenon_operator* op : std::span(table.operators, table.operator_count)) {
    add_operator_cases(cases, reference, whole_table(*op), examples_of_recipes(conform.recipes));
  }
  if (cases.empty()) {
    bad_input("{} offers no backend, decoder or operator, and the kit has no cases for formats",
              conform.library);
  }
  return conform.filters.empty() ? cases : filtered(std::move(cases), conform.filters);
}

}  // namespace tenon::cli
