#include "os/path.hpp"

#include <dirent.h>

#include <cerrno>
#include <memory>

namespace tenon::os {

namespace fs = std::filesystem;

fs::path path_from(std::string_view text) {
  return text;
}

std::string text_of(const fs::path& path) {
  return path.native();
}

// It keeps "..", which after a link does not undo the step before it.
fs::path full_path(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  fs::path result;
  for (const fs::path& step : error ? path : absolute) {
    if (step != "." && !step.empty()) {
      result /= step;
    }
  }
  return result;
}

fs::path resolved_path(const fs::path& path) {
  const fs::path full = full_path(path);
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(full, error);
  return error ? full : resolved;
}

std::vector<fs::path> children_of(const fs::path& folder, std::error_code& error) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  std::vector<fs::path> children;
  while (listing) {
    errno = 0;
    const dirent* entry = ::readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): not shared
    if (entry == nullptr) {
      break;
    }
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      children.push_back(folder / name);
    }
  }
  error.assign(errno, std::generic_category());
  return children;
}

}  // namespace tenon::os
