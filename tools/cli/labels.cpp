#include "tools/cli/labels.hpp"

#include <algorithm>

#include "tools/cli/files.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](size_t at) -> char32_t {
    const size_t high = big_endian ? 0 : 1;
    return static_cast<uint8_t>(bytes[at + high]) << 8 | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t character = unit_at(at);
    if (character >> 10 == 0xd800 >> 10 && at + 3 < bytes.size()) {  // a surrogate pair
      at += 2;
      character = 0x10000 + ((character & 0x3ff) << 10 | (unit_at(at) & 0x3ff));
    }
    append_character(text, character);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  // It departs from Unicode only at 0x80 to 0x9f.
  constexpr std::u32string_view kFrom0x80 =
      U"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(kFrom0x80.size() == 32);
  std::string text;
  for (const char byte : bytes) {
    const char32_t code = static_cast<uint8_t>(byte);
    append_character(text, code >= 0x80 && code < 0xa0 ? kFrom0x80[code - 0x80] : code);
  }
  return text;
}

std::string as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return from_utf16(bytes, bytes.starts_with('\xfe'));
  }
  // Without a byte order mark, UTF-16 shows in the zero halves of its ASCII characters.
  if (const size_t zero = bytes.find('\0'); zero != std::string_view::npos) {
    return from_utf16(bytes, zero % 2 == 0);
  }
  for (std::string_view rest = bytes; !rest.empty();) {
    if (!take_character(rest)) {
      return from_windows_1252(bytes);
    }
  }
  return std::string(bytes);
}

/// A spreadsheet puts quotes around a cell, and doubles those inside it.
std::string unquoted(std::string_view line) {
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) {
    return std::string(line);
  }
  const std::string_view inside = line.substr(1, line.size() - 2);
  std::string name;
  for (size_t at = 0; at < inside.size(); ++at) {
    name += inside[at];
    at += inside.substr(at).starts_with("\"\"") ? 1 : 0;
  }
  return std::string(trimmed(name));
}

}  // namespace

Labels::Labels(const std::string& path) {
  const std::string text = as_utf8(read_file(path));
  const size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
  for (const std::string& line : split(text.substr(start), line_end)) {
    lines_.push_back(unquoted(trimmed(line)));
    if (!lines_.back().empty()) {
      names_.push_back(lines_.back());
    }
  }
  while (!lines_.empty() && lines_.back().empty()) {
    lines_.pop_back();
  }
}

std::optional<std::vector<std::string>> Labels::for_classes(size_t count) const {
  if (names_.size() == count) {
    return names_;
  }
  if (lines_.size() == count) {
    return lines_;
  }
  return std::nullopt;
}

}  // namespace tenon::cli
