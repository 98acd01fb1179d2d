// Copies what a plugin hands over into the core's own types.
#pragma once

#include <string>
#include <utility>

#include "core/graph/attributes.hpp"
#include "tenon/plugin.h"

namespace tenon {

inline std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
}

/// Refuses a struct whose `size` was left unset, or that struct could never grow. `last_field` is
/// the last that it had in release 1; a later one may be used only if `size` covers it.
template <class T, class Field>
void check_size(const T& given, const Field& last_field, const char* type_name) {
  const auto least =
      reinterpret_cast<const char*>(&last_field + 1) - reinterpret_cast<const char*>(&given);
  if (std::cmp_less(given.size, least)) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the `size` of a {} is {}; set it to sizeof({})", type_name,
         given.size, type_name);
  }
}

template <class T>
std::span<const T> items_of(const tenon_attribute& attribute) {
  return {static_cast<const T*>(attribute.data), attribute.count};
}

/// Throws for a number that names no type.
DType known_dtype(tenon_dtype number);
Ints dims_from(int32_t rank, const int64_t* dims);
/// Any attribute but a graph.
AttributeValue attribute_from(const tenon_attribute& attribute);

}  // namespace tenon
