#include <string_view>

#include "core/api/runtime_handles.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"

using tenon::guarded;
using tenon::not_null;

namespace {

tenon::Options& options_of(tenon_options* handle) {
  return not_null(handle, "options")->options;
}

std::string path_argument(const char* path) {
  if (*not_null(path, "path") == '\0') {
    tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "expected a path, got an empty text");
  }
  return path;
}

}  // namespace

tenon_error* TENON_CALL tenon_options_create(tenon_options** options) {
  return guarded([&] {
    tenon_options*& result = *not_null(options, "options");
    result = new tenon_options();
  });
}

void TENON_CALL tenon_options_destroy(tenon_options* options) {
  delete options;
}

tenon_error* TENON_CALL tenon_options_set(tenon_options* options, const char* key,
                                          const char* value) {
  return guarded([&] {
    const std::string_view name = tenon::trim(not_null(key, "key"));
    const size_t dot = name.find('.');
    if (dot == std::string_view::npos || dot == 0 || dot + 1 == name.size()) {
      tenon::fail(TENON_ERROR_INVALID_ARGUMENT,
                  "expected a key of the form 'section.key', such as 'runtime.backends', got '{}'",
                  name);
    }
    options_of(options).settings.push_back({tenon::lowercase(name.substr(0, dot)),
                                            std::string(name.substr(dot + 1)),
                                            {not_null(value, "value")}});
  });
}

tenon_error* TENON_CALL tenon_options_set_config_file(tenon_options* options, const char* path) {
  return guarded([&] { options_of(options).config_file = path_argument(path); });
}

tenon_error* TENON_CALL tenon_options_ignore_environment(tenon_options* options) {
  return guarded([&] { options_of(options).ignore_environment = true; });
}

tenon_error* TENON_CALL tenon_options_add_plugin_dir(tenon_options* options, const char* path) {
  return guarded([&] {
    options_of(options).plugin_folders.push_back(tenon::absolute_path(path_argument(path)));
  });
}

tenon_error* TENON_CALL tenon_options_add_plugin(tenon_options* options,
                                                 tenon_plugin_entry_fn entry) {
  return guarded([&] { options_of(options).linked_plugins.push_back(not_null(entry, "entry")); });
}

tenon_error* TENON_CALL tenon_options_set_log(tenon_options* options, tenon_log_fn log,
                                              void* user) {
  return guarded([&] {
    options_of(options).log = log;
    options_of(options).log_user = user;
  });
}

tenon_error* TENON_CALL tenon_options_set_device(tenon_options* options, const char* backend,
                                                 const void* native) {
  return guarded([&] {
    const size_t size = tenon::native_size(native, "native");
    const auto* bytes = static_cast<const std::byte*>(native);
    options_of(options).devices[tenon::lowercase(not_null(backend, "backend"))].assign(
        bytes, bytes + size);
  });
}
