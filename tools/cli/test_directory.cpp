#include "tools/cli/test_directory.hpp"

#include <algorithm>
#include <filesystem>

#include "os/path.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

std::vector<std::string> entries_of(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(os::path_from(folder), error)) {
    names.push_back(os::text_of(entry.path().filename()));
  }
  if (error) {
    bad_input("cannot read the folder {}: {}", folder, error.message());
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// The entries named PREFIX, a number, SUFFIX, in numeric order.
std::vector<std::string> numbered_entries(const std::string& folder, std::string_view prefix,
                                          std::string_view suffix) {
  const auto number_in = [&](std::string_view name) -> std::optional<int64_t> {
    if (!name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) {
      return std::nullopt;
    }
    return parse_integer(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
  };
  std::vector<std::string> names = entries_of(folder);
  std::erase_if(names, [&](const std::string& name) { return !number_in(name); });
  std::sort(names.begin(), names.end(), [&](const std::string& left, const std::string& right) {
    return number_in(left) < number_in(right);
  });
  return names;
}

// Data sets alone count too, so that a case that has lost its model fails rather than vanishes.
bool is_test_directory(const std::string& folder) {
  return path_exists(path_in(folder, kTestModelFile)) || !find_data_sets(folder).empty();
}

void collect_test_directories(const TestDirectory& parent, std::vector<TestDirectory>& found) {
  for (const std::string& entry : entries_of(parent.path)) {
    const TestDirectory child{path_in(parent.name, entry), path_in(parent.path, entry)};
    if (!is_folder(child.path)) {
      continue;
    }
    if (is_test_directory(child.path)) {
      found.push_back(child);
    } else if (!std::filesystem::is_symlink(os::path_from(child.path))) {  // it may be a circle
      collect_test_directories(child, found);
    }
  }
}

}  // namespace

std::vector<TestDirectory> find_test_directories(const std::string& folder) {
  if (is_test_directory(folder)) {
    const std::filesystem::path inside = std::filesystem::absolute(os::path_from(folder)) / "";
    return {{os::text_of(inside.lexically_normal().parent_path().filename()), folder}};
  }
  std::vector<TestDirectory> found;
  collect_test_directories({"", folder}, found);
  return found;
}

std::vector<std::string> find_data_sets(const std::string& folder) {
  return numbered_entries(folder, "test_data_set_", "");
}

std::vector<Value> load_data_set(const Runtime& runtime, const std::string& folder,
                                 const std::string& role, const std::vector<Port>& ports) {
  const size_t files = numbered_entries(folder, role + "_", ".pb").size();
  if (files != ports.size()) {
    bad_input("the model has {}, but the data set has {}", count_of(ports.size(), role),
              count_of(files, role + "_N.pb file"));
  }
  std::vector<Value> values;
  values.reserve(ports.size());
  for (const Port& port : ports) {
    const std::string path = path_in(folder, fmt::format("{}_{}.pb", role, values.size()));
    values.push_back(runtime.load_value(path, port.kind, port.optional));
  }
  return values;
}

}  // namespace tenon::cli
