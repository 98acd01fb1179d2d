// Taking apart the text that people type, and putting lists together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// ASCII only, whatever the locale.
std::string lowercase(std::string_view text);
/// It also removes the invisible characters that come with text copied from a web page.
std::string_view trim(std::string_view text);
/// Without the quotes, straight or curly, if one pair surrounds all of it.
std::string_view unquote(std::string_view text);

/// Every piece, as it is.
std::vector<std::string> split(std::string_view text, char separator);
/// The trimmed pieces, without the empty ones.
std::vector<std::string> list_items(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

}  // namespace tenon
