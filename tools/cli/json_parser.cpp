#include <boost/json/src.hpp>

#include "tools/cli/json.hpp"

namespace tenon::cli {
namespace {

Json converted(const boost::json::value& value) {
  switch (value.kind()) {
    case boost::json::kind::object: {
      Json object = Json::object();
      for (const auto& member : value.get_object()) {
        object.add(member.key(), converted(member.value()));
      }
      return object;
    }
    case boost::json::kind::array: {
      Json array = Json::array();
      for (const auto& item : value.get_array()) {
        array.push(converted(item));
      }
      return array;
    }
    case boost::json::kind::string:
      return std::string_view(value.get_string());
    case boost::json::kind::int64:
      return value.get_int64();
    case boost::json::kind::uint64:
      return value.get_uint64();
    case boost::json::kind::double_:
      return value.get_double();
    case boost::json::kind::bool_:
      return value.get_bool();
    default:
      return {};
  }
}

}  // namespace

Json Json::parse(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 2048;  // up to 256 bodies may nest, and each adds six levels to a plan
  options.allow_invalid_utf8 = true;  // names in a model are any bytes
  return converted(boost::json::parse(text, {}, options));
}

}  // namespace tenon::cli
