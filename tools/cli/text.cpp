#include "tools/cli/text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace tenon::cli {
namespace {

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  text = trim(text);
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
  const std::string digits(trim(text));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  return !digits.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}
#endif

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  const std::optional<double> number = parse_whole_text<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  return parse_whole_text<int64_t>(text);
}

std::string on_one_line(std::string_view message) {
  return join(list_items(message, '\n'), " ");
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

}  // namespace tenon::cli
