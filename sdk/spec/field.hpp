// Reads a spec's JSON. Errors are TENON_ERROR_INVALID_MODEL, and name the line or the key.
#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/dtype.hpp"

namespace tenon::spec {

using Names = std::vector<std::string>;

bool is_among(const Names& names, std::string_view name);

/// Allows comments and trailing commas.
boost::json::value parse_json(std::string_view text);

/// A JSON value, and the keys that lead to it.
class Field {
 public:
  Field(const boost::json::value& value, std::string place)
      : value_(&value), place_(std::move(place)) {}

  const std::string& place() const { return place_; }

  [[noreturn]] void fail(const std::string& problem) const;
  [[noreturn]] void expected(const char* what) const;

  /// It must be an object, with no other keys.
  void allow_keys(const Names& keys) const;
  std::optional<Field> find(const std::string& key) const;
  Field at(const std::string& key) const;
  /// One value that is no array is a list of one.
  std::vector<Field> items() const;
  std::vector<Field> items_of(const std::string& key) const;

  bool flag(const std::string& key) const;
  std::string text() const;
  int64_t integer() const;
  /// Fit to stand in a shader. GLSL reserves names with two underscores in a row.
  std::string identifier() const;
  std::string formula() const;
  DType dtype(const Names& allowed) const;

 private:
  const boost::json::value* value_;
  std::string place_;
};

}  // namespace tenon::spec
