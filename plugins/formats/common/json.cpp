#include "json.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <limits>

#include "support/bounds.hpp"

namespace tenon::formats {
namespace {

/// One long key must not make the paths of all the parts below it long.
std::string member_path(const std::string& holder, std::string_view key) {
  constexpr size_t kLongestPath = 200;
  const std::string path = fmt::format("{}{}{}", holder, holder.empty() ? "" : ".", key);
  return path.size() > kLongestPath ? "..." + path.substr(path.size() - kLongestPath) : path;
}

/// At most, for the parser's stack, the document and the Field of each value.
uint64_t memory_to_read(std::string_view text) {
  constexpr uint64_t kBytesOfValue = 192;
  const auto starts_value = [](char mark) { return mark == ',' || mark == '[' || mark == '{'; };
  return 2 * text.size() + kBytesOfValue * std::count_if(text.begin(), text.end(), starts_value);
}

}  // namespace

json::value parse_document(std::string_view text, Limits& limits) {
  limits.hold(memory_to_read(text));
  constexpr uint64_t kLevelsOfSubgraph = 5;
  constexpr uint64_t kOtherLevels = 12;
  json::parse_options options;
  options.max_depth = kOtherLevels + kLevelsOfSubgraph * limits.nesting();
  options.allow_invalid_utf8 = true;  // names in a model are any bytes
  json::error_code error;
  json::value document = json::parse(text, error, {}, options);
  if (error == json::error::too_deep) {
    limits.refuse_depth("the parts of the file");
  }
  if (error) {
    invalid("the file is cut short or is not JSON: {}", error.message());
  }
  return document;
}

std::string document_text(const json::object& document) {
  std::string text;
  for (const auto& [key, value] : document) {
    text += fmt::format("{}\n  {}: ", text.empty() ? "{" : ",", json::serialize(key));
    const json::array* list = value.if_array();
    if (list == nullptr || list->empty() || !list->front().is_object()) {
      text += json::serialize(value);
      continue;
    }
    for (const json::value& item : *list) {
      text += &item == list->begin() ? "[\n    " : ",\n    ";
      text += json::serialize(item);
    }
    text += "\n  ]";
  }
  return text + "\n}\n";
}

const json::object& Field::object() const {
  if (!value_->is_object()) {
    reject("an object");
  }
  return value_->get_object();
}

std::string Field::path() const {
  if (!holder_) {
    return "";
  }
  const size_t* index = std::get_if<size_t>(&step_);
  return index != nullptr ? fmt::format("{}[{}]", *holder_, *index)
                          : member_path(*holder_, std::get<std::string_view>(step_));
}

Field Field::operator[](std::string_view key) const {
  const auto* member = object().find(key);
  if (member == object().end()) {
    invalid("{} is missing", member_path(path(), key));
  }
  return {member->value(), std::make_shared<const std::string>(path()),
          std::string_view(member->key())};
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  std::vector<std::pair<std::string, Field>> all;
  all.reserve(object().size());
  const auto holder = std::make_shared<const std::string>(path());
  for (const auto& member : object()) {
    const std::string_view key = member.key();
    all.emplace_back(key, Field(member.value(), holder, key));
  }
  return all;
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) {
    reject("a list");
  }
  std::vector<Field> all;
  all.reserve(value_->get_array().size());
  const auto holder = std::make_shared<const std::string>(path());
  for (const json::value& item : value_->get_array()) {
    all.push_back({item, holder, all.size()});
  }
  return all;
}

const char* Field::text() const {
  if (!is_text()) {
    reject("a string");
  }
  return value_->get_string().c_str();
}

bool Field::flag() const {
  if (!value_->is_bool()) {
    reject("true or false");
  }
  return value_->get_bool();
}

int64_t Field::integer() const {
  if (!value_->is_int64()) {
    reject("a 64-bit integer");
  }
  return value_->get_int64();
}

int64_t Field::count() const {
  if (integer() < 0) {
    reject("0 or more");
  }
  return integer();
}

float Field::real() const {
  json::error_code error;
  const auto number = value_->to_number<double>(error);
  if (error || !(std::abs(number) <= std::numeric_limits<float>::max())) {
    reject("a float32 number");
  }
  return static_cast<float>(number);
}

DType Field::dtype() const {
  for (size_t number = 0; number < kDTypeInfo.size(); ++number) {
    if (kDTypeInfo[number].bits > 0 && kDTypeInfo[number].name == text()) {
      return static_cast<DType>(number);
    }
  }
  reject("an element type");
}

std::vector<int64_t> Field::dims() const {
  std::vector<int64_t> sizes;
  int64_t bound = 1;
  for (const Field& size : items()) {
    if (size.count() > kMaxElements / bound) {
      reject("a shape that a tensor can have");
    }
    bound *= std::max<int64_t>(size.count(), 1);
    sizes.push_back(size.count());
  }
  return sizes;
}

void Field::reject(std::string_view expected) const {
  constexpr size_t kShown = 60;
  const std::string found = json::serialize(*value_);
  invalid("{} must be {}, not {}{}", holder_ ? path() : "the document", expected,
          found.substr(0, kShown), found.size() > kShown ? "..." : "");
}

}  // namespace tenon::formats
