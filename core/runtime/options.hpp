// What an application passes to a runtime or to one load.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "sdk/support/config_file.hpp"
#include "tenon/files.h"

namespace tenon {

template <class Function>
struct Callback {
  Function function = nullptr;
  void* user = nullptr;

  explicit operator bool() const { return function != nullptr; }
  auto operator()(auto... arguments) const { return function(user, arguments...); }
};

/// The application's say in how files are read.
struct FileCallbacks {
  Callback<tenon_rewrite_fn> rewrite_url;
  Callback<tenon_read_fn> read;
  Callback<tenon_progress_fn> progress;
};

struct Options {
  /// The application's own devices, by backend: structs that only the backend understands.
  using Devices = std::map<std::string, std::vector<std::byte>>;

  std::vector<Setting> settings;
  std::string config_file;
  bool ignore_environment = false;
  std::vector<std::string> plugin_folders;
  std::vector<tenon_plugin_entry_fn> linked_plugins;
  Devices devices;
  tenon_log_fn log = nullptr;
  void* log_user = nullptr;
  FileCallbacks callbacks;
};

}  // namespace tenon
