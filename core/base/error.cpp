#include "core/base/error.hpp"

#include <memory>
#include <new>

#include "core/base/limits.hpp"
#include "sdk/support/unicode.hpp"

namespace tenon {
namespace {

/// Short enough to be built without allocating.
tenon_error* out_of_memory() noexcept {
  static tenon_error error{TENON_ERROR_OUT_OF_MEMORY, "out of memory"};
  return &error;
}

}  // namespace

void throw_formatted(tenon_code code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

tenon_error* make_error(tenon_code code, const char* message) noexcept {
  try {
    return new tenon_error{code, printable_message(message != nullptr ? message : "")};
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

void destroy_error(tenon_error* error) noexcept {
  if (error != out_of_memory()) {
    delete error;
  }
}

tenon_error* current_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return make_error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::length_error&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return make_error(TENON_ERROR_INTERNAL, error.what());
  } catch (...) {
    return make_error(TENON_ERROR_INTERNAL, "an unknown exception");
  }
}

void check(tenon_error* error) {
  if (error != nullptr) {
    const std::unique_ptr<tenon_error, void (*)(tenon_error*)> owner(error, destroy_error);
    if (error->code == TENON_ERROR_OUT_OF_MEMORY) {
      LimitScope::throw_if_allocation_was_refused();
    }
    throw Error(error->code, error->message);
  }
}

}  // namespace tenon
