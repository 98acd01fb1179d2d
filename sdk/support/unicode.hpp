// From any bytes to UTF-8: the files that people save, and the names in a model, which is
// untrusted.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tenon {

/// A file in UTF-8, UTF-16 or Windows-1252, as UTF-8 with no byte order mark and "\n" between
/// lines.
std::string decoded_text(std::string_view bytes);

/// Of valid UTF-8.
size_t character_count(std::string_view text);
/// With "..." for the middle of a text of more than `most_bytes`, so that it has no more.
std::string shortened(std::string_view text, size_t most_bytes);

/// Writes what a terminal would obey, and bytes that are not UTF-8, as escapes such as \x1b.
std::string printable(std::string_view text);
/// Printable and of bounded length, but with its line breaks. Later lines are indented, so that a
/// name cannot pose as another message.
std::string printable_message(std::string_view message);
/// JSON that is valid UTF-8 and safe for a terminal, from JSON whose strings hold any bytes from
/// 0x20 up. Those that are not UTF-8 become U+FFFD.
std::string printable_json(std::string_view json);

}  // namespace tenon
