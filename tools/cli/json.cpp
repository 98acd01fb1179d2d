#include "tools/cli/json.hpp"

#include <algorithm>
#include <cmath>

#include "sdk/support/unicode.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

void write_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char byte : text) {
    if (static_cast<uint8_t>(byte) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<uint8_t>(byte));
    } else {
      out.append(byte == '"' || byte == '\\' ? "\\" : "").push_back(byte);
    }
  }
  out += '"';
}

}  // namespace

Json::Json(double number) {
  if (std::isfinite(number)) {
    kind_ = Kind::kLiteral;
    text_ = fmt::format("{:.12g}", number);
  }
}

Json Json::array() {
  Json json;
  json.kind_ = Kind::kArray;
  return json;
}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> members) {
  Json json;
  json.kind_ = Kind::kObject;
  for (const auto& [key, value] : members) {
    json.add(key, value);
  }
  return json;
}

void Json::push(Json item) {
  items_.push_back(std::move(item));
}

void Json::add(std::string key, Json value) {
  keys_.push_back(std::move(key));
  items_.push_back(std::move(value));
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  return found == keys_.end() ? null : items_[found - keys_.begin()];
}

std::vector<std::string> Json::texts() const {
  std::vector<std::string> all;
  all.reserve(items_.size());
  for (const Json& item : items_) {
    all.push_back(item.text());
  }
  return all;
}

double Json::number() const {
  return parse_number(text_).value_or(0);
}

std::string Json::serialise() const {
  std::string out;
  write(out, 0);
  return printable_json(out) + "\n";
}

void Json::print() const {
  print_verbatim(serialise());
}

void Json::write(std::string& out, size_t depth) const {
  if (kind_ == Kind::kString) {
    write_json_string(out, text_);
    return;
  }
  if (kind_ == Kind::kNull || kind_ == Kind::kLiteral) {
    out += is_null() ? "null" : text_;
    return;
  }

  const bool is_object = kind_ == Kind::kObject;
  const bool on_one_line = (!is_object || depth > 0) &&
                           std::all_of(items_.begin(), items_.end(),
                                       [](const Json& item) { return item.items_.empty(); });
  const auto line_break = [&](size_t level) {
    return on_one_line ? std::string() : "\n" + std::string(2 * level, ' ');
  };
  out += is_object ? '{' : '[';
  for (size_t index = 0; index < items_.size(); ++index) {
    if (index > 0) {
      out += on_one_line ? ", " : ",";
    }
    out += line_break(depth + 1);
    if (is_object) {
      write_json_string(out, keys_[index]);
      out += ": ";
    }
    items_[index].write(out, depth + 1);
  }
  out += line_break(depth);
  out += is_object ? '}' : ']';
}

}  // namespace tenon::cli
