#include "core/runtime/json.hpp"

#include <boost/json/src.hpp>

#include "sdk/support/unicode.hpp"

namespace tenon {

std::string to_text(const json::value& value) {
  return printable_json(json::serialize(value));
}

std::optional<json::value> parse_json(std::string_view text) {
  boost::system::error_code error;
  json::value value = json::parse({text.data(), text.size()}, error);
  return error ? std::nullopt : std::optional(std::move(value));
}

}  // namespace tenon
