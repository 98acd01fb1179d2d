#include "tenon/files.h"

#include "core/api/runtime_handles.hpp"
#include "core/import/download.hpp"
#include "core/import/fetcher.hpp"
#include "core/model/save.hpp"
#include "core/runtime/registry.hpp"

namespace tenon {
namespace {

Runtime& runtime_of(tenon_runtime* handle) {
  return *not_null(handle, "runtime")->runtime;
}

Config config_for_call(tenon_runtime* runtime, const tenon_options* options) {
  return runtime_of(runtime).model_config(options != nullptr ? &options->options : nullptr);
}

std::string location_argument(const char* location) {
  if (*not_null(location, "location") == '\0') {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the location is empty");
  }
  return location;
}

template <class Action>
tenon_error* for_each_source(tenon_runtime* runtime, const tenon_options* options, Action action) {
  return guarded([&] {
    const Config config = config_for_call(runtime, options);
    for (const Offer* offer : runtime_of(runtime).registry().offers(OfferKind::kSource)) {
      const ConfiguredSource source(runtime_of(runtime), config, offer->name);
      check(action(source.table(), source.setup()));
    }
  });
}

}  // namespace
}  // namespace tenon

using tenon::guarded;
using tenon::not_null;

tenon_error* tenon_error_create(tenon_code code, const char* message) {
  return tenon::make_error(code, message);
}

tenon_error* tenon_options_set_url_rewriter(tenon_options* options, tenon_rewrite_fn rewrite,
                                            void* user) {
  return guarded([&] {
    not_null(options, "options")->options.callbacks.rewrite_url = {rewrite, user};
  });
}

tenon_error* tenon_options_set_reader(tenon_options* options, tenon_read_fn read, void* user) {
  return guarded([&] { not_null(options, "options")->options.callbacks.read = {read, user}; });
}

tenon_error* tenon_options_set_progress(tenon_options* options, tenon_progress_fn progress,
                                        void* user) {
  return guarded([&] {
    not_null(options, "options")->options.callbacks.progress = {progress, user};
  });
}

tenon_error* tenon_fetch(tenon_runtime* runtime, const char* location, const tenon_options* options,
                         tenon_blob* contents) {
  return guarded([&] {
    not_null(contents, "contents");
    const tenon::Config config = tenon::config_for_call(runtime, options);
    tenon::Fetcher fetcher(tenon::runtime_of(runtime), config, tenon::location_argument(location),
                           tenon::Fetcher::Subject::kLoneFile);
    auto file = std::make_unique<tenon::File>();
    fetcher.attempt([&] { *file = fetcher.open(location); });
    const tenon::File::Bytes bytes = file->bytes;
    *contents = {bytes.data(), bytes.size(),
                 [](void* owner) { delete static_cast<tenon::File*>(owner); }, file.release()};
  });
}

tenon_error* tenon_convert(tenon_runtime* runtime, const char* location,
                           const tenon_options* options, const char* format, const char* encoding,
                           const char* path) {
  return guarded([&] {
    tenon::save_model(tenon::runtime_of(runtime), {.path = tenon::location_argument(location)},
                      tenon::config_for_call(runtime, options),
                      {not_null(format, "format"), encoding, not_null(path, "path")});
  });
}

tenon_error* tenon_cache_list(tenon_runtime* runtime, const tenon_options* options,
                              tenon_cache_entry_fn visit, void* user) {
  return tenon::for_each_source(runtime, options, [&](const auto& source, const auto* setup) {
    return source.list != nullptr ? source.list(setup, not_null(visit, "visit"), user) : nullptr;
  });
}

tenon_error* tenon_cache_clear(tenon_runtime* runtime, const tenon_options* options,
                               const char* url) {
  return tenon::for_each_source(runtime, options, [&](const auto& source, const auto* setup) {
    return source.clear != nullptr ? source.clear(setup, url) : nullptr;
  });
}
