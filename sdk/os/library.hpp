// Shared libraries. Paths are UTF-8.
#pragma once

#include <optional>
#include <string>

namespace tenon::os {

/// It is never unloaded: a driver's or a pool's threads may outlive every object of ours.
class Library {
 public:
  /// A name with no folder is looked for in the system's places, which never include the working
  /// directory. Throws std::runtime_error with the loader's reason.
  explicit Library(const std::string& path_or_name);
  /// One that the process has loaded already.
  static std::optional<Library> if_loaded(const std::string& name);

  /// Null if there is no such symbol.
  void* find(const char* symbol) const;

 private:
  explicit Library(void* handle) : handle_(handle) {}

  void* handle_;
};

/// Whether the file is named as this platform's loadable libraries are.
bool is_named_as_library(const std::string& path);
/// The library or program that holds this code or data; empty if there is none.
std::string file_holding(const void* address);
std::string program_path();

}  // namespace tenon::os
