// A node's named settings.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/graph/dim.hpp"

namespace tenon {

using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

/// In the order of tenon_attribute_type. Only shape arithmetic has a Shape, so no plugin sees one.
using AttributeValue =
    std::variant<int64_t, float, std::string, Ints, Floats, Strings, Tensor, Shape>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

/// Getters throw for an attribute of another type, or an absent one; but an absent list is empty.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<Attribute> attributes);
  // Out of line, since a variant's copies are slow to compile.
  Attributes(const Attributes&);
  Attributes(Attributes&&) noexcept;
  Attributes& operator=(const Attributes&);
  Attributes& operator=(Attributes&&) noexcept;
  ~Attributes();

  const AttributeValue* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  void set(std::string_view name, AttributeValue value);

  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  float real(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;
  const Ints& integers(std::string_view name) const;
  const Floats& reals(std::string_view name) const;
  const Strings& texts(std::string_view name) const;
  const Shape& shape(std::string_view name) const;

  auto begin() const { return attributes_.begin(); }
  auto end() const { return attributes_.end(); }

 private:
  std::vector<Attribute> attributes_;
};

/// The memory of their texts and lists.
size_t attribute_bytes(const Attributes& attributes);

/// "an integer", "a list of floats", for an index into AttributeValue.
std::string_view attribute_type_name(size_t index);

}  // namespace tenon
