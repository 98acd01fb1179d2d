#include "sdk/support/confinement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "os/path.hpp"
#include "os/system.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"
#include "tenon/common.hpp"

namespace tenon {
namespace {

using Path = std::filesystem::path;

[[noreturn]] void refuse_name(const std::string& name, const std::string& fault) {
  throw Error(TENON_ERROR_INVALID_MODEL,
              fmt::format("the model names the file '{}'{}", name, fault));
}

bool lies_in(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

Path resolved(const std::string& path) {
  return os::resolved_path(os::path_from(path));
}

/// The files in CACHE/models--NAME/snapshots/ are links to the blobs of that repository, which may
/// be links to those that all of the cache shares.
std::vector<Path> with_blob_stores(const Path& folder) {
  for (Path above = folder; above.has_relative_path(); above = above.parent_path()) {
    const Path repository = above.parent_path();
    if (above.filename() == "snapshots" &&
        os::text_of(repository.filename()).find("--") != std::string::npos) {
      return {folder, repository / "blobs", repository.parent_path() / "blobs"};
    }
  }
  return {folder};
}

/// Resolving leaves a link that dangles, that goes round, or whose path grows too long. The system
/// may still follow the last of these, to anywhere.
bool has_link_left(const Path& path) {
  for (Path rest = path; rest.has_relative_path(); rest = rest.parent_path()) {
    if (std::error_code ignored; std::filesystem::is_symlink(rest, ignored)) {
      return true;
    }
  }
  return false;
}

std::string confined(const Path& path, const std::vector<Path>& folders, const std::string& name) {
  const Path target = os::resolved_path(path);
  if (has_link_left(target)) {
    refuse_name(name, ", a link that cannot be followed");
  }
  const auto holds_target = [&target](const Path& folder) { return lies_in(target, folder); };
  if (std::none_of(folders.begin(), folders.end(), holds_target)) {
    refuse_name(name, fmt::format(", a link that leads outside the model's folder, to '{}'",
                                  os::text_of(target)));
  }
  return os::text_of(target);
}

}  // namespace

bool is_special_on_windows(std::string_view step) {
  if (step.find(':') != std::string_view::npos || step.ends_with(' ') ||
      (step.ends_with('.') && step != ".")) {
    return true;
  }
  const std::string stem = lowercase(trim(step.substr(0, step.find('.'))));
  if (stem.starts_with("com") || stem.starts_with("lpt")) {
    const std::string number = stem.substr(3);
    return (number.size() == 1 && number >= "0" && number <= "9") || number == "¹" ||
           number == "²" || number == "³";
  }
  constexpr std::string_view kDevices[] = {"aux", "con", "conin$", "conout$", "nul", "prn"};
  return std::find(kDevices, std::end(kDevices), stem) != std::end(kDevices);
}

std::string checked_relative_name(const std::string& name) {
  if (name.empty()) {
    throw Error(TENON_ERROR_INVALID_MODEL, "the model names a file with an empty name");
  }
  const auto refuse_if = [&name](bool is_wrong, const char* how) {
    if (is_wrong) {
      refuse_name(name, fmt::format(" {}; it must be in the model's folder", how));
    }
  };
  // Models that were saved on Windows have its separator.
  std::string portable = name;
  std::replace(portable.begin(), portable.end(), '\\', '/');
  refuse_if(portable.starts_with('/') || portable.find(":/") == 1, "by an absolute path");
  refuse_if(portable.find("://") != std::string::npos, "by a URL");
  // Elsewhere, a file may well be named after a tensor such as "aux.weight" or "dense:0".
  const bool is_windows = os::kStepSeparators.find('\\') != std::string_view::npos;
  std::vector<std::string> steps;
  for (const std::string& step : split(portable, '/')) {
    refuse_if(step == "..", "with '..'");
    refuse_if(is_windows && is_special_on_windows(step), "in a way that Windows reserves");
    if (!step.empty() && step != ".") {
      steps.push_back(step);
    }
  }
  return steps.empty() ? "." : join(steps, "/");
}

std::string resolve_in_folder(const std::string& folder, const std::string& name) {
  const Path root = resolved(folder);
  return confined(root / os::path_from(checked_relative_name(name)), with_blob_stores(root), name);
}

std::string resolve_beside_model(const std::string& model_path, const std::string& name) {
  const Path relative = os::path_from(checked_relative_name(name));
  const Path named_folder = resolved(folder_of(model_path));
  const Path real_folder = resolved(model_path).parent_path();
  std::vector<Path> folders = with_blob_stores(named_folder);
  folders.push_back(real_folder);
  const bool is_beside_real_file = !path_exists(os::text_of(named_folder / relative)) &&
                                   path_exists(os::text_of(real_folder / relative));
  return confined((is_beside_real_file ? real_folder : named_folder) / relative, folders, name);
}

}  // namespace tenon
