// A model's JSON as text, and checked access to its parts.
#pragma once

#include <fmt/core.h>

#include <boost/json/value.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "limits.hpp"

namespace tenon::formats {

namespace json = boost::json;

using Bytes = std::span<const std::byte>;

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(TENON_ERROR_INVALID_MODEL, fmt::format(format, std::forward<Args>(args)...));
}

json::value parse_document(std::string_view text, Limits& limits);
/// With a line for each member, and for each object in a list.
std::string document_text(const json::object& document);

/// A part of an untrusted document. Whatever is wrong with it, the error says where it is.
class Field {
 public:
  explicit Field(const json::value& document) : value_(&document) {}

  bool has(std::string_view key) const { return object().contains(key); }
  Field operator[](std::string_view key) const;
  std::vector<std::pair<std::string, Field>> members() const;
  std::vector<Field> items() const;

  bool is_null() const { return value_->is_null(); }
  bool is_object() const { return value_->is_object(); }
  bool is_text() const { return value_->is_string(); }
  /// It lives as long as the document.
  const char* text() const;
  bool flag() const;
  int64_t integer() const;
  /// An integer that is not negative.
  int64_t count() const;
  /// Any number that a float can hold.
  float real() const;
  DType dtype() const;
  /// The sizes of a tensor that could exist.
  std::vector<int64_t> dims() const;

  [[noreturn]] void reject(std::string_view expected) const;

 private:
  /// A key or an index.
  using Step = std::variant<std::string_view, size_t>;

  Field(const json::value& value, std::shared_ptr<const std::string> holder, Step step)
      : value_(&value), holder_(std::move(holder)), step_(step) {}

  const json::object& object() const;
  std::string path() const;

  const json::value* value_;
  /// The path of the list or object that holds it, which its many siblings share.
  std::shared_ptr<const std::string> holder_;
  Step step_;
};

inline json::array sizes_json(std::span<const int64_t> sizes) {
  json::array list(sizes.begin(), sizes.end());
  return list;
}

}  // namespace tenon::formats
