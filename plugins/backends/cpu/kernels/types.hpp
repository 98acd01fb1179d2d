// Picks a template's instance by an element type that is known only at run time.
#pragma once

#include <cstdint>

#include "tenon/dtype.hpp"

namespace tenon::cpu {

/// `find(T{})` for the one of the types that is `dtype`; null if none is.
template <class First, class... Rest, class Find>
auto with_type(DType dtype, const Find& find) -> decltype(find(First{})) {
  if (dtype == dtype_of<First>()) {
    return find(First{});
  }
  if constexpr (sizeof...(Rest) > 0) {
    return with_type<Rest...>(dtype, find);
  }
  return nullptr;
}

/// `find(T{})` for the unsigned type of this many bytes; null if there is none.
template <class Find>
auto with_bits_of_width(int64_t bytes, const Find& find) -> decltype(find(uint8_t{})) {
  switch (bytes) {
    case 1:
      return find(uint8_t{});
    case 2:
      return find(uint16_t{});
    case 4:
      return find(uint32_t{});
    case 8:
      return find(uint64_t{});
    default:
      return nullptr;
  }
}

}  // namespace tenon::cpu
