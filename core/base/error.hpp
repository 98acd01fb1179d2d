// Failures are exceptions inside the library, and tenon_error objects at its two C borders.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "tenon/common.hpp"

struct tenon_error {
  tenon_code code;
  std::string message;
};

namespace tenon {

[[noreturn]] void throw_formatted(tenon_code code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(tenon_code code, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(code, format, fmt::make_format_args(args...));
}

/// Checks something that a valid model satisfies. The arguments are evaluated either way.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) {
    throw_formatted(TENON_ERROR_INVALID_MODEL, format, fmt::make_format_args(args...));
  }
}

/// Whether the error says only that memory is short for now, and nothing about what was tried.
inline bool is_shortage(const Error& error) {
  return error.code() == TENON_ERROR_OUT_OF_MEMORY || error.code() == TENON_ERROR_LIMIT;
}

/// Never null, even when memory has run out.
tenon_error* make_error(tenon_code code, const char* message) noexcept;
void destroy_error(tenon_error* error) noexcept;
/// The exception being handled, as an error.
tenon_error* current_error() noexcept;

/// Throws what a plugin returned.
void check(tenon_error* error);

/// Calls `body`, and returns what it throws.
template <class Body>
tenon_error* guarded(Body&& body) noexcept {
  try {
    std::forward<Body>(body)();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

}  // namespace tenon
