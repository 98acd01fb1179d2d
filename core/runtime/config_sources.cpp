#include "core/runtime/config_sources.hpp"

#include "os/system.hpp"
#include "sdk/support/config_file.hpp"
#include "sdk/support/files.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

constexpr size_t kLongestConfigFile = size_t{1} << 20;

void read_user_file(std::vector<Setting>& settings) {
  const std::string folder = user_config_folder();
  for (const char* name : {"/tenon.ini", "/tenon.json"}) {
    if (!folder.empty() && path_exists(folder + name)) {
      parse_config_file(folder + name, read_file(folder + name, kLongestConfigFile), settings);
    }
  }
}

void read_list_variable(const char* name, const char* key, char separator,
                        std::vector<Setting>& settings) {
  std::vector<std::string> items = list_items(os::environment_variable(name), separator);
  if (!items.empty()) {
    settings.push_back({"runtime", key, std::move(items), name, "", true});
  }
}

}  // namespace

std::vector<Setting> gather_settings(const Options& options) {
  std::vector<Setting> settings;
  std::string chosen_file = options.config_file;
  if (!options.ignore_environment) {
    read_user_file(settings);
    if (chosen_file.empty()) {
      chosen_file = os::environment_variable("TENON_CONFIG");
    }
  }
  if (!chosen_file.empty()) {
    parse_config_file(chosen_file, read_file_or_pipe(chosen_file, kLongestConfigFile), settings);
  }
  if (!options.ignore_environment) {
    read_list_variable("TENON_PLUGIN_PATH", "plugin_path", os::kPathListSeparator, settings);
    read_list_variable("TENON_BACKENDS", "backends", ',', settings);
  }
  settings.insert(settings.end(), options.settings.begin(), options.settings.end());
  return settings;
}

}  // namespace tenon
