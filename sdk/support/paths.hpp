// Where things are. Paths are UTF-8, and those made here have '/' between their steps.
#pragma once

#include <string>
#include <vector>

namespace tenon {

/// Without the dot.
std::string extension_of(const std::string& path);
std::string folder_of(const std::string& path);
/// Starts a relative path from `folder` (or the working directory, if that is empty), and "~/" from
/// the user's home.
std::string absolute_path(const std::string& path, const std::string& folder = {});
/// With every link followed, so that two names of one file compare equal.
std::string real_path(const std::string& path);

bool is_folder(const std::string& path);
bool path_exists(const std::string& path);
/// The paths of a folder's entries other than subfolders, sorted. Throws if it cannot be read.
std::vector<std::string> files_in(const std::string& folder);

// Tenon's folders in the platform's places for the user; empty if there is no such place.
std::string user_config_folder();
std::string user_cache_folder();

}  // namespace tenon
