// A JSON document, behind a header that costs nothing to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::cli {

class Json {
 public:
  Json() = default;  ///< null
  Json(std::string text) : kind_(Kind::kString), text_(std::move(text)) {}
  Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string(text)) {}
  /// JSON has no NaN or infinity: they become null.
  Json(double number);
  Json(std::integral auto number) : kind_(Kind::kLiteral), text_(std::to_string(number)) {}
  Json(bool flag) : kind_(Kind::kLiteral), text_(flag ? "true" : "false") {}

  static Json array();
  static Json array_of(const auto& items) {
    Json json = array();
    json.items_.assign(items.begin(), items.end());
    return json;
  }
  static Json object(std::initializer_list<std::pair<const char*, Json>> members = {});
  static Json parse(std::string_view text);

  void push(Json item);
  void add(std::string key, Json value);

  /// An absent member reads as null, and null as empty text, false and no items.
  const Json& operator[](std::string_view key) const;
  const std::vector<Json>& items() const { return items_; }
  /// An object's, in the order of its items.
  const std::vector<std::string>& keys() const { return keys_; }
  /// A string, or a number or boolean as it is written.
  const std::string& text() const { return text_; }
  /// The text of each item.
  std::vector<std::string> texts() const;
  /// 0 for what is not a number.
  double number() const;
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_true() const { return kind_ == Kind::kLiteral && text_ == "true"; }

  /// Indented, valid UTF-8 and safe for a terminal, whatever bytes the strings hold.
  std::string serialise() const;
  void print() const;

 private:
  enum class Kind { kNull, kLiteral, kString, kArray, kObject };

  void write(std::string& out, size_t depth) const;

  Kind kind_ = Kind::kNull;
  std::string text_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

}  // namespace tenon::cli
