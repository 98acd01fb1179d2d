#include "core/api/runtime_handles.hpp"
#include "core/runtime/description.hpp"
#include "sdk/support/text.hpp"

using tenon::guarded;
using tenon::not_null;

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
    const std::scoped_lock lock(not_null(runtime, "runtime")->texts_mutex);
    if (!runtime->default_order) {
      runtime->default_order = tenon::join(runtime->runtime->default_order(), ",");
    }
    *not_null(names, "names") = runtime->default_order->c_str();
  });
}

tenon_error* TENON_CALL tenon_runtime_describe(tenon_runtime* runtime, const char** json) {
  return guarded([&] {
    const std::scoped_lock lock(not_null(runtime, "runtime")->texts_mutex);
    if (!runtime->description) {
      runtime->description = tenon::describe_runtime(*runtime->runtime);
    }
    *not_null(json, "json") = runtime->description->c_str();
  });
}

tenon_error* TENON_CALL tenon_runtime_trim(tenon_runtime* runtime) {
  return guarded([&] { not_null(runtime, "runtime")->runtime->trim(); });
}
