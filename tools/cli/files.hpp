#pragma once

#include <string>
#include <string_view>

namespace tenon::cli {

// Failures are bad input, with the path and the system's reason in the message.
std::string read_file(const std::string& path);
/// To a path that the user has named, which may be a link or a pipe.
void write_file(const std::string& path, std::string_view contents);
/// For a name of the command's choosing. It follows no link there, and leaves no part of a file.
void replace_file(const std::string& path, std::string_view contents);
void create_folder(const std::string& path);

bool path_exists(const std::string& path);
bool is_file(const std::string& path);
bool is_folder(const std::string& path);
std::string path_in(const std::string& folder, const std::string& name);

}  // namespace tenon::cli
