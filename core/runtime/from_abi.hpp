// Copies what a plugin hands over into the core's own types.
#pragma once

#include <string>

#include "core/graph/attributes.hpp"
#include "tenon/plugin.h"

namespace tenon {

inline std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
}

/// Refuses a struct whose `size` was left unset, or that struct could never grow. One that has
/// grown must be held to its size in release 1 instead.
template <class T>
void check_size(const T& given, const char* type_name) {
  if (given.size < sizeof(T)) {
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
