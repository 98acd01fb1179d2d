#include "spec/field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>
#include <map>

#include "spec/expression.hpp"
#include "support/suggestion.hpp"

namespace tenon::spec {

namespace json = boost::json;

bool is_among(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

json::value parse_json(std::string_view text) {
  json::parse_options options;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  json::stream_parser parser({}, options);
  json::error_code error;
  const size_t read = parser.write(text.data(), text.size(), error);
  if (!error) {
    parser.finish(error);
  }
  if (error) {
    const std::string_view before = text.substr(0, read);  // Boost may count past the end
    const auto line = 1 + std::count(before.begin(), before.end(), '\n');
    reject(fmt::format("line {}: this is not valid JSON ({})", line, error.message()));
  }
  return parser.release();
}

void Field::fail(const std::string& problem) const {
  reject(place_.empty() ? problem : place_ + ": " + problem);
}

void Field::expected(const char* what) const {
  fail(fmt::format("expected {}, got {}", what, json::serialize(*value_).substr(0, 60)));
}

void Field::allow_keys(const Names& keys) const {
  if (!value_->is_object()) {
    expected("an object");
  }
  for (const auto& entry : value_->get_object()) {
    const std::string key(entry.key());
    if (key != "description" && !is_among(keys, key)) {
      fail(fmt::format("the key '{}' is unknown; {}", key, suggestion(key, keys)));
    }
  }
}

std::optional<Field> Field::find(const std::string& key) const {
  const json::value* found = value_->get_object().if_contains(key);
  if (found == nullptr) {
    return std::nullopt;
  }
  return Field(*found, place_.empty() ? key : place_ + "." + key);
}

Field Field::at(const std::string& key) const {
  std::optional<Field> found = find(key);
  if (!found) {
    fail(fmt::format("the key '{}' is missing", key));
  }
  return std::move(*found);
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) {
    return {*this};
  }
  std::vector<Field> items;
  for (const json::value& item : value_->get_array()) {
    items.emplace_back(item, fmt::format("{}[{}]", place_, items.size()));
  }
  return items;
}

std::vector<Field> Field::items_of(const std::string& key) const {
  const std::optional<Field> found = find(key);
  return found ? found->items() : std::vector<Field>();
}

bool Field::flag(const std::string& key) const {
  const std::optional<Field> found = find(key);
  if (found && !found->value_->is_bool()) {
    found->expected("true or false");
  }
  return found && found->value_->get_bool();
}

std::string Field::text() const {
  if (!value_->is_string()) {
    expected("a text");
  }
  return std::string(value_->get_string());
}

int64_t Field::integer() const {
  if (!value_->is_int64()) {
    expected("a whole number");
  }
  return value_->get_int64();
}

std::string Field::identifier() const {
  std::string name = text();
  if (name.find_first_of(kNameCharacters.substr(0, kNameCharacters.find('_'))) != 0 ||
      name.find_first_not_of(kNameCharacters) != std::string::npos ||
      (name + "_").find("__") != std::string::npos) {
    expected("a name: a letter, then letters and digits with single underscores between them");
  }
  return name;
}

std::string Field::formula() const {
  if (!value_->is_number() && !value_->is_string()) {
    expected("a number or an expression");
  }
  return value_->is_string() ? text() : fmt::format("{}", value_->to_number<double>());
}

DType Field::dtype(const Names& allowed) const {
  const std::string name = text();
  if (!is_among(allowed, name)) {
    fail(fmt::format("'{}' is no type here; {}", name, suggestion("", allowed)));
  }
  const std::map<std::string, DType> types{{"f32", DType::kFloat32},
                                           {"i32", DType::kInt32},
                                           {"u32", DType::kUint32},
                                           {"u8", DType::kUint8}};
  return types.at(name);
}

}  // namespace tenon::spec
