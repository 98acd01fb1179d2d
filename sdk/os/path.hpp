// Paths as Tenon passes them around, which is as UTF-8 text, and as the system takes them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::os {

std::filesystem::path path_from(std::string_view text);
/// With '/' between its steps, on Windows too.
std::string text_of(const std::filesystem::path& path);

/// From the root, with no "." in it. Links are not followed.
std::filesystem::path full_path(const std::filesystem::path& path);
/// The same, with every link followed as far as the path exists.
std::filesystem::path resolved_path(const std::filesystem::path& path);

/// What a folder holds, in no order. libstdc++'s directory_iterator aborts when memory runs out.
std::vector<std::filesystem::path> children_of(const std::filesystem::path& folder,
                                               std::error_code& error);

}  // namespace tenon::os
