// Text for the terminal. Names come from untrusted models, so all that is printed passes through
// printable().
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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

/// Removes the first character of `text`. A byte that is not UTF-8 is removed and gives nothing.
std::optional<char32_t> take_character(std::string_view& text);
void append_character(std::string& text, char32_t character);
/// Whether a terminal would act on the character rather than show it.
bool is_control(char32_t character);
/// Writes control characters, and bytes that are not UTF-8, as escapes such as \x1b.
std::string printable(std::string_view text);

/// Writes one line to standard output.
void print_line(std::string_view line = {});
/// Writes "tenon: KIND: MESSAGE" to standard error.
void report(std::string_view kind, std::string_view message);

std::string_view trimmed(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& items, std::string_view separator);
/// The whole text must be one finite number.
std::optional<double> parse_number(std::string_view text);
std::optional<int64_t> parse_integer(std::string_view text);

/// "1 node", "2 nodes"
std::string count_of(size_t count, std::string_view noun);
/// "1.5 MiB"
std::string bytes_text(double bytes);
/// "[1, 3, 224, 224]"
std::string dims_text(std::span<const int64_t> dims);
/// "float32[1, 3, 224, 224]"
std::string type_text(const TensorView& tensor);

/// Rows of cells in aligned columns.
class Table {
 public:
  /// One letter for each column: 'l' aligns it left, and 'r' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row);
  void print(size_t indent = 2) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tenon::cli
