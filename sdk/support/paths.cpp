#include "sdk/support/paths.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/path.hpp"
#include "os/system.hpp"
#include "tenon/common.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using os::path_from;
using os::text_of;

std::string own_folder_in(const std::string& folder) {
  return folder.empty() ? folder : text_of(path_from(folder) / "tenon");
}

}  // namespace

std::string extension_of(const std::string& path) {
  const std::string extension = text_of(path_from(path).extension());
  return extension.empty() ? extension : extension.substr(1);
}

std::string folder_of(const std::string& path) {
  const fs::path folder = path_from(path).parent_path();
  return folder.empty() ? "." : text_of(folder);
}

std::string absolute_path(const std::string& path, const std::string& folder) {
  const std::string home = os::home_folder();
  const bool from_home = !home.empty() && path.starts_with('~') &&
                         (path == "~" || path.find_first_of(os::kStepSeparators) == 1);
  return text_of(os::full_path(from_home ? path_from(home + path.substr(1))
                                         : path_from(folder) / path_from(path)));
}

std::string real_path(const std::string& path) {
  return text_of(os::resolved_path(path_from(path)));
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path_from(path), ignored);
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path_from(path), ignored);
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (const fs::path& child : os::children_of(path_from(folder), error)) {
    if (!is_folder(text_of(child))) {
      files.push_back(text_of(child));
    }
  }
  if (error) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                fmt::format("cannot list '{}': {}", folder, error.message()));
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string user_config_folder() {
  return own_folder_in(os::config_folder());
}

std::string user_cache_folder() {
  return own_folder_in(os::cache_folder());
}

}  // namespace tenon
