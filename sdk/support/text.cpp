#include "sdk/support/text.hpp"

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

constexpr std::string_view kBlanks[] = {
    " ", "\t", "\r", "\n", "\f", "\v", "\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff",
};

constexpr std::pair<std::string_view, std::string_view> kQuotes[] = {
    {"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return result;
}

std::string_view trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
      text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
    }
  }
  return text;
}

std::string_view unquote(std::string_view text) {
  for (const auto& [opening, closing] : kQuotes) {
    const size_t end = text.starts_with(opening) ? text.find(closing, opening.size()) : text.npos;
    if (end != text.npos && end + closing.size() == text.size()) {
      return text.substr(opening.size(), end - opening.size());
    }
  }
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string> list_items(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (const std::string& piece : split(text, separator)) {
    if (const std::string_view item = trim(piece); !item.empty()) {
      items.emplace_back(item);
    }
  }
  return items;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (size_t index = 0; index < pieces.size(); ++index) {
    result.append(index > 0 ? separator : "").append(pieces[index]);
  }
  return result;
}

}  // namespace tenon
