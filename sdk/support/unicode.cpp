#include "sdk/support/unicode.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cstdint>
#include <optional>

#include "sdk/support/text.hpp"

namespace tenon {
namespace {

namespace utf = boost::locale::utf;
using boost::locale::conv::utf_to_utf;

constexpr size_t kLongestMessage = 16384;

/// One character of UTF-8, or one byte that is no part of any.
struct Character {
  std::string_view bytes;
  std::optional<uint32_t> code;
};

Character take_character(std::string_view& text) {
  auto end = text.begin();
  const uint32_t code = utf::utf_traits<char>::decode(end, text.end());
  const bool is_valid = utf::is_valid_codepoint(code);
  const std::string_view bytes = text.substr(0, is_valid ? end - text.begin() : 1);
  text.remove_prefix(bytes.size());
  return {bytes, is_valid ? std::optional(code) : std::nullopt};
}

bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text).code) {
      return false;
    }
  }
  return true;
}

bool is_control(uint32_t code) {
  const auto lies_in = [code](uint32_t first, uint32_t last) {
    return code >= first && code <= last;
  };
  const bool breaks_line = lies_in(0x2028, 0x2029);
  const bool reorders = code == 0x061c || lies_in(0x200e, 0x200f) || lies_in(0x202a, 0x202e) ||
                        lies_in(0x2066, 0x2069);
  return code < 0x20 || lies_in(0x7f, 0x9f) || breaks_line || reorders;
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (size_t index = 0; index + 1 < bytes.size(); index += 2) {
    const auto low = static_cast<uint8_t>(bytes[index + (big_endian ? 1 : 0)]);
    const auto high = static_cast<uint8_t>(bytes[index + (big_endian ? 0 : 1)]);
    units.push_back(static_cast<char16_t>(high << 8 | low));
  }
  return utf_to_utf<char>(units);
}

std::string from_windows_1252(std::string_view bytes) {
  // It departs from Unicode only at 0x80 to 0x9f.
  constexpr std::u32string_view kFrom0x80 =
      U"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(kFrom0x80.size() == 32);
  std::u32string codes;
  for (const char byte : bytes) {
    const char32_t code = static_cast<uint8_t>(byte);
    codes.push_back(code >= 0x80 && code < 0xa0 ? kFrom0x80[code - 0x80] : code);
  }
  return utf_to_utf<char>(codes);
}

/// Without a byte order mark, UTF-16 shows in the zero half of its first character.
std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with('\0')) {
    return from_utf16(bytes, true);
  }
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) {
    return from_utf16(bytes, false);
  }
  return is_utf8(bytes) ? std::string(bytes) : from_windows_1252(bytes);
}

}  // namespace

std::string decoded_text(std::string_view bytes) {
  constexpr std::string_view kMark = "\ufeff";
  const std::string text = to_utf8(bytes);
  std::string result;
  for (size_t index = text.starts_with(kMark) ? kMark.size() : 0; index < text.size(); ++index) {
    if (text.compare(index, 2, "\r\n") != 0) {
      result += text[index] == '\r' ? '\n' : text[index];
    }
  }
  return result;
}

size_t character_count(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), continues_character);
}

std::string shortened(std::string_view text, size_t most_bytes) {
  if (text.size() <= most_bytes) {
    return std::string(text);
  }
  constexpr std::string_view kGap = "...";
  size_t head = (most_bytes - kGap.size()) / 2;
  size_t tail = text.size() - head;
  while (head > 0 && continues_character(text[head])) {
    --head;
  }
  while (tail < text.size() && continues_character(text[tail])) {
    ++tail;
  }
  return std::string(text.substr(0, head)).append(kGap).append(text.substr(tail));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code && !is_control(*code)) {
      result += bytes;
    } else if (bytes.size() == 1) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes.front()));
    } else {
      result += fmt::format("\\u{:04x}", *code);
    }
  }
  return result;
}

std::string printable_message(std::string_view message) {
  constexpr std::string_view kIndent = "  ";
  const std::string brief = shortened(message, kLongestMessage);
  std::string result;
  for (const std::string& line : split(brief.substr(0, brief.find_last_not_of('\n') + 1), '\n')) {
    if (!result.empty()) {
      result.append("\n").append(line.starts_with(kIndent) ? "" : kIndent);
    }
    result += printable(line);
  }
  return shortened(result, kLongestMessage);
}

std::string printable_json(std::string_view json) {
  std::string result;
  result.reserve(json.size());
  while (!json.empty()) {
    const auto [bytes, code] = take_character(json);
    if (code && (*code < 0x20 || !is_control(*code))) {
      result += bytes;
    } else {
      result += fmt::format("\\u{:04x}", code.value_or(0xfffd));
    }
  }
  return result;
}

}  // namespace tenon
