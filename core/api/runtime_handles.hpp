// The C API's handles for options and runtimes.
#pragma once

#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/runtime/runtime.hpp"
#include "tenon/tenon.h"

struct tenon_options {
  tenon::Options options;
};

struct tenon_runtime {
  std::shared_ptr<tenon::Runtime> runtime;

  // The texts that getters return: each is made once, and then stays where it is.
  std::mutex texts_mutex;
  std::optional<std::string> default_order;
  std::optional<std::string> first_backend;
  std::optional<std::string> description;
};

namespace tenon {

/// Returns an argument of the C API, or throws if it is NULL: `*not_null(model, "model") = ...`.
template <class T>
T* not_null(T* argument, const char* name) {
  if (argument == nullptr) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the argument '{}' is NULL", name);
  }
  return argument;
}

/// The size of a graphics API's struct, which begins with that and its type.
inline size_t native_size(const void* native, const char* name) {
  constexpr uint32_t kLargest = 1 << 16;
  uint32_t size = 0;
  std::memcpy(&size, not_null(native, name), sizeof(size));
  if (size < 2 * sizeof(uint32_t) || size > kLargest) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the argument '{}' gives its own size as {}", name, size);
  }
  return size;
}

inline const void* checked_native(const void* native, const char* name) {
  native_size(native, name);
  return native;
}

}  // namespace tenon
