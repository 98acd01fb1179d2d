#include "core/api/runtime_handles.hpp"
#include "core/runtime/description.hpp"
#include "sdk/support/text.hpp"

using tenon::guarded;
using tenon::not_null;

namespace {

const char* kept_text(tenon_runtime* handle, std::optional<std::string> tenon_runtime::*place,
                      std::string (*make)(tenon::Runtime&)) {
  const std::scoped_lock lock(not_null(handle, "runtime")->texts_mutex);
  std::optional<std::string>& text = handle->*place;
  if (!text) {
    text = make(*handle->runtime);
  }
  return text->c_str();
}

}  // namespace

const char* TENON_CALL tenon_version(void) {
  return TENON_VERSION;
}

tenon_error* TENON_CALL tenon_runtime_create(const tenon_options* options,
                                             tenon_runtime** runtime) {
  return guarded([&] {
    *not_null(runtime, "runtime") = nullptr;
    auto handle = std::make_unique<tenon_runtime>();
    handle->runtime =
        std::make_shared<tenon::Runtime>(options != nullptr ? options->options : tenon::Options());
    *runtime = handle.release();
  });
}

void TENON_CALL tenon_runtime_destroy(tenon_runtime* runtime) {
  delete runtime;
}

size_t TENON_CALL tenon_runtime_backend_count(const tenon_runtime* runtime) {
  return runtime != nullptr ? runtime->runtime->backend_names().size() : 0;
}

const char* TENON_CALL tenon_runtime_backend_name(const tenon_runtime* runtime, size_t index) {
  if (index >= tenon_runtime_backend_count(runtime)) {
    return nullptr;
  }
  return runtime->runtime->backend_names()[index].c_str();
}

tenon_error* TENON_CALL tenon_runtime_check_backend(tenon_runtime* runtime, const char* name) {
  return guarded(
      [&] { not_null(runtime, "runtime")->runtime->start_backend(not_null(name, "name")); });
}

tenon_error* TENON_CALL tenon_runtime_default_order(tenon_runtime* runtime, const char** names) {
  return guarded([&] {
    *not_null(names, "names") =
        kept_text(runtime, &tenon_runtime::default_order,
                  [](tenon::Runtime& self) { return tenon::join(self.default_order(), ","); });
  });
}

tenon_error* TENON_CALL tenon_runtime_first_backend(tenon_runtime* runtime, const char** name) {
  return guarded([&] {
    *not_null(name, "name") = kept_text(
        runtime, &tenon_runtime::first_backend,
        [](tenon::Runtime& self) { return self.select_backends(self.config()).front().name; });
  });
}

tenon_error* TENON_CALL tenon_runtime_describe(tenon_runtime* runtime, const char** json) {
  return guarded([&] {
    *not_null(json, "json") =
        kept_text(runtime, &tenon_runtime::description, tenon::describe_runtime);
  });
}

tenon_error* TENON_CALL tenon_runtime_trim(tenon_runtime* runtime) {
  return guarded([&] { not_null(runtime, "runtime")->runtime->trim(); });
}
