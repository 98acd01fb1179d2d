// The host's services, and the two translations between exceptions and tenon_error.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "tenon/common.hpp"
#include "tenon/plugin.h"

namespace tenon::plugin {

/// Set by the plugin's entry function, before the host calls anything else.
inline const tenon_host* host = nullptr;

/// Throws what a call to the host returned.
inline void check(tenon_error* error) {
  if (error != nullptr) {
    const std::unique_ptr<tenon_error, void(TENON_CALL*)(tenon_error*)> owner(error,
                                                                              host->error_destroy);
    throw Error(host->error_code(error), host->error_message(error));
  }
}

/// Calls `body`, and returns what it throws in the form that may cross to the host.
template <class Body>
tenon_error* guarded(Body&& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    return host->error_create(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return host->error_create(TENON_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return host->error_create(TENON_ERROR_INTERNAL, error.what());
  } catch (...) {
    return host->error_create(TENON_ERROR_INTERNAL, "an unknown exception");
  }
}

namespace detail {

struct HostRelease {
  tenon_context* context = nullptr;
  uint64_t bytes = 0;

  void operator()(std::byte* memory) const { host->release(context, memory, bytes); }
};

}  // namespace detail

/// Counted host memory, 64-byte aligned.
using HostMemory = std::unique_ptr<std::byte, detail::HostRelease>;

/// The runtime that a plugin works for. Cheap to copy, and safe from any thread.
class Context {
 public:
  explicit Context(tenon_context* raw) : raw_(raw) {}

  void log(tenon_log_level level, const std::string& message) const {
    host->log(raw_, level, message.c_str());
  }

  HostMemory allocate(size_t bytes) const {
    void* memory = host->allocate(raw_, bytes);
    if (memory == nullptr) {
      throw std::bad_alloc();
    }
    return {static_cast<std::byte*>(memory), {raw_, bytes}};
  }

  std::optional<std::vector<std::byte>> cache_load(const std::string& key) const {
    uint64_t bytes = 0;
    void* found = host->cache_load(raw_, key.c_str(), &bytes);
    if (found == nullptr) {
      return std::nullopt;
    }
    const HostMemory memory(static_cast<std::byte*>(found), {raw_, bytes});
    return std::vector<std::byte>(memory.get(), memory.get() + bytes);
  }

  void cache_store(const std::string& key, std::span<const std::byte> bytes) const {
    host->cache_store(raw_, key.c_str(), bytes.data(), bytes.size());
  }

 private:
  tenon_context* raw_;
};

}  // namespace tenon::plugin
