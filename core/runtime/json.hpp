// Typed JSON. Boost.JSON is slow to compile: include this only in the files that need it.
#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace tenon {

namespace json = boost::json;

/// One line. Bytes that are not UTF-8, as in names from a damaged model, become U+FFFD.
std::string to_text(const json::value& value);
std::optional<json::value> parse_json(std::string_view text);

}  // namespace tenon
