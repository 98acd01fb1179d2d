// Copies what a plugin hands over into the core's own types.
#pragma once

#include <string>

#include "core/graph/attributes.hpp"
#include "tenon/plugin.h"

namespace tenon {

inline std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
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
