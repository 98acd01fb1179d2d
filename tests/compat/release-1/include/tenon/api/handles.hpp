// Ownership and exceptions for the handles of the C API. Include tenon/tenon.hpp.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "tenon/common.hpp"
#include "tenon/tenon.h"

namespace tenon {
inline namespace api {

/// Called from any thread, one call at a time. What it throws is dropped.
using LogFunction = std::function<void(tenon_log_level level, std::string_view message)>;

/// The wrappers' own plumbing, and no part of the API.
namespace handles {

/// All that comes from a runtime shares its log function, since any of it may be the last to go.
using SharedLog = std::shared_ptr<LogFunction>;

template <auto Destroy>
struct Deleter {
  SharedLog log;

  void operator()(auto* handle) const { Destroy(handle); }
};

template <class T, auto Destroy>
using Unique = std::unique_ptr<T, Deleter<Destroy>>;

inline void check(tenon_error* raw) {
  if (raw != nullptr) {
    const Unique<tenon_error, tenon_error_destroy> error(raw);
    throw Error(tenon_error_code(raw), tenon_error_message(raw));
  }
}

/// Calls a function of the C API whose last parameter is its result.
template <class Result, class Function, class... Arguments>
Result call(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

/// The strings in a record belong to its handle.
template <class Handle, class Record>
std::vector<Record> records(const Handle* handle, size_t count,
                            const Record*(TENON_CALL* get)(const Handle*, size_t)) {
  std::vector<Record> all;
  all.reserve(count);
  for (size_t index = 0; index < count; ++index) {
    all.push_back(*get(handle, index));
  }
  return all;
}

}  // namespace handles

/// A struct from a graphics API's header, such as tenon/vulkan.h.
template <class T>
concept NativeStruct = requires(T native) {
  { native.size } -> std::same_as<uint32_t&>;
  { native.type } -> std::same_as<uint32_t&>;
};

}  // namespace api
}  // namespace tenon
