#include "core/runtime/host.hpp"

#include <cstring>

#include "core/base/error.hpp"
#include "core/runtime/context.hpp"

namespace tenon {
namespace {

void TENON_CALL host_log(tenon_context* context, tenon_log_level level, const char* message) {
  destroy_error(guarded([&] { context->log(level, message != nullptr ? message : ""); }));
}

void* TENON_CALL host_cache_load(tenon_context* context, const char* key, uint64_t* byte_count) {
  const std::optional<std::string> found = context->compile_cache().load(key);
  void* memory = found ? context->allocate(found->size()) : nullptr;
  *byte_count = 0;
  if (memory != nullptr) {
    std::memcpy(memory, found->data(), found->size());
    *byte_count = found->size();
  }
  return memory;
}

void TENON_CALL host_cache_store(tenon_context* context, const char* key, const void* bytes,
                                 uint64_t byte_count) {
  context->compile_cache().store(key, {static_cast<const char*>(bytes), byte_count});
}

tenon_host make_host_table() {
  tenon_host host{
      .size = sizeof(tenon_host),
      .abi_version = TENON_ABI_VERSION,
      .error_create = make_error,
      .error_code = [](const tenon_error* error) { return error->code; },
      .error_message = [](const tenon_error* error) { return error->message.c_str(); },
      .error_destroy = destroy_error,
      .log = host_log,
      .allocate = [](tenon_context* context, uint64_t bytes) { return context->allocate(bytes); },
      .release = [](tenon_context* context, void* memory,
                    uint64_t bytes) { context->release(memory, bytes); },
      .cache_load = host_cache_load,
      .cache_store = host_cache_store,
  };
  add_import_calls(host);
  add_plan_calls(host);
  add_operator_calls(host);
  return host;
}

}  // namespace

const tenon_host& host_table() {
  static const tenon_host table = make_host_table();
  return table;
}

}  // namespace tenon
