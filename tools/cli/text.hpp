// Numbers and shapes as text and back, and the wording of refusals.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/support/text.hpp"
#include "tenon/common.hpp"

namespace tenon::cli {

/// Ends the command with one message and exit status 2.
template <class... Values>
[[noreturn]] void bad_input(fmt::format_string<Values...> format, Values&&... values) {
  throw Error(TENON_ERROR_INVALID_ARGUMENT, fmt::format(format, std::forward<Values>(values)...));
}

/// Runs `action`, and puts `context` before the message of any tenon::Error from it.
auto in_context(const std::string& context, auto action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.code(), context + ": " + error.what());
  }
}

/// The whole text must be one finite number.
std::optional<double> parse_number(std::string_view text);
std::optional<int64_t> parse_integer(std::string_view text);

/// Its lines with spaces between them.
std::string on_one_line(std::string_view message);
/// "1 node", "2 nodes"
std::string count_of(size_t count, std::string_view noun);
/// "1.5 MiB"
std::string bytes_text(double bytes);
/// "[1, 3, 224, 224]"
std::string dims_text(std::span<const int64_t> dims);
/// "float32[1, 3, 224, 224]"
std::string type_text(const TensorView& tensor);

}  // namespace tenon::cli
