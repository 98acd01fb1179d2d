// The options of a runtime or of one load. Include tenon/tenon.hpp.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenon/api/handles.hpp"

namespace tenon {
inline namespace api {
namespace handles {
struct Callbacks;
}

/// Overrides the configuration files and the environment.
class Options {
 public:
  Options() : handle_(handles::call<tenon_options*>(tenon_options_create)) {}
  /// `Options{{"runtime.backends", "cpu"}, {"cpu.threads", "4"}}`
  Options(std::initializer_list<std::pair<const char*, std::string>> settings) : Options() {
    for (const auto& [key, value] : settings) {
      set(key, value);
    }
  }

  /// `key` is "section.key", as in the configuration file.
  Options& set(const std::string& key, const std::string& value) {
    return checked(tenon_options_set(raw(), key.c_str(), value.c_str()));
  }
  template <std::integral T>
  Options& set(const std::string& key, T value) {
    if constexpr (std::same_as<T, bool>) {
      return set(key, value ? "true" : "false");
    } else {
      return set(key, std::to_string(value));
    }
  }
  Options& set_config_file(const std::string& path) {
    return checked(tenon_options_set_config_file(raw(), path.c_str()));
  }
  /// Leaves the user's configuration file and the TENON_* variables unread.
  Options& ignore_environment() { return checked(tenon_options_ignore_environment(raw())); }
  Options& add_plugin_dir(const std::string& path) {
    return checked(tenon_options_add_plugin_dir(raw(), path.c_str()));
  }
  /// Registers a plugin that is linked into the application.
  Options& add_plugin(tenon_plugin_entry_fn entry) {
    return checked(tenon_options_add_plugin(raw(), entry));
  }
  /// Makes a backend work on the application's own device, and come first in the default order.
  Options& set_device(const std::string& backend, const NativeStruct auto& device) {
    return checked(tenon_options_set_device(raw(), backend.c_str(), &device));
  }
  /// For a runtime's options. The function is kept until nothing of that runtime is left.
  Options& set_log(LogFunction log) {
    auto shared = std::make_shared<LogFunction>(std::move(log));
    handles::check(tenon_options_set_log(raw(), *shared ? forward_log : nullptr, shared.get()));
    handle_.get_deleter().log = std::move(shared);
    return *this;
  }

  tenon_options* raw() const { return handle_.get(); }

 private:
  friend class Runtime;
  friend struct handles::Callbacks;

  static void TENON_CALL forward_log(void* user, tenon_log_level level, const char* message) {
    try {
      (*static_cast<LogFunction*>(user))(level, message);
    } catch (...) {
      // An exception cannot cross the C API, and a lost message must not fail a run.
    }
  }

  Options& checked(tenon_error* error) {
    handles::check(error);
    return *this;
  }

  handles::Unique<tenon_options, tenon_options_destroy> handle_;
  /// What callbacks need, for as long as these options or a runtime that is made with them.
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace api
}  // namespace tenon
