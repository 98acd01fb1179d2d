#include "tools/cli/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "tools/cli/progress.hpp"

namespace tenon::cli {
namespace {

/// The smallest character that needs each length in UTF-8.
constexpr std::array<char32_t, 5> kFirstOfLength{0, 0, 0x80, 0x800, 0x10000};

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  text = trimmed(text);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return number;
}

#ifdef __APPLE__
/// from_chars reads no floating-point numbers before macOS 26. This program sets no locale.
template <>
std::optional<double> parse_whole_text(std::string_view text) {
  const std::string digits(trimmed(text));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  return !digits.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}
#endif

size_t character_count(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) {
    take_character(text);
  }
  return count;
}

}  // namespace

std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  text.remove_prefix(1);
  if (length == 0) {
    return lead;
  }
  if (length == 1 || length > 4 || text.size() < length - 1) {
    return std::nullopt;
  }
  char32_t character = lead & (0x7f >> length);
  for (const char next : text.substr(0, length - 1)) {
    if ((next & 0xc0) != 0x80) {
      return std::nullopt;
    }
    character = character << 6 | (next & 0x3f);
  }
  const bool surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < kFirstOfLength[length] || character > 0x10ffff || surrogate) {
    return std::nullopt;
  }
  text.remove_prefix(length - 1);
  return character;
}

void append_character(std::string& text, char32_t character) {
  size_t length = 4;
  while (character < kFirstOfLength[length]) {
    --length;
  }
  const uint32_t marker = length == 1 ? 0 : 0xff00 >> length;
  text += static_cast<char>(marker | character >> (6 * (length - 1)));
  while (--length > 0) {
    text += static_cast<char>(0x80 | (character >> (6 * (length - 1)) & 0x3f));
  }
}

bool is_control(char32_t character) {
  const bool reorders_text =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders_text;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto byte = static_cast<uint8_t>(text.front());
    const std::optional<char32_t> character = take_character(text);
    if (!character || (byte < 0x80 && is_control(byte))) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (is_control(*character)) {
      result += fmt::format("\\u{:04x}", static_cast<uint32_t>(*character));
    } else {
      append_character(result, *character);
    }
  }
  return result;
}

void print_line(std::string_view line) {
  std::puts(printable(line).c_str());
}

void report(std::string_view kind, std::string_view message) {
  // Later lines are indented, so that a name cannot pose as a message of ours.
  std::vector<std::string> lines = split(message, '\n');
  for (std::string& line : lines) {
    line = printable(trimmed(line));
  }
  erase_progress();
  std::fflush(stdout);
  std::fputs(fmt::format("tenon: {}: {}\n", kind, join(lines, "\n  ")).c_str(), stderr);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    parts.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t index = 0; index < items.size(); ++index) {
    text += index == 0 ? "" : separator;
    text += items[index];
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  const std::optional<double> number = parse_whole_text<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  return parse_whole_text<int64_t>(text);
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string bytes_text(double bytes) {
  constexpr std::array<std::string_view, 4> kUnits{"B", "KiB", "MiB", "GiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    bytes /= 1024;
  }
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string dims_text(std::span<const int64_t> dims) {
  std::vector<std::string> sizes;
  for (const int64_t size : dims) {
    sizes.push_back(std::to_string(size));
  }
  return fmt::format("[{}]", join(sizes, ", "));
}

std::string type_text(const TensorView& tensor) {
  return std::string(name_of(tensor.dtype())) + dims_text(tensor.dims());
}

void Table::add(std::vector<std::string> row) {
  row.resize(alignment_.size());
  for (std::string& cell : row) {
    cell = printable(cell);
  }
  rows_.push_back(std::move(row));
}

void Table::print(size_t indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], character_count(row[column]));
    }
  }
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - character_count(row[column]), ' ');
      line += alignment_[column] == 'r' ? padding + row[column] : row[column] + padding;
      line += widths[column] == 0 ? "" : "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace tenon::cli
