// The structs through which an application and a backend share a graphics API's objects.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>

#include "tenon/common.hpp"

namespace tenon::plugin {

/// An application's struct that begins with `uint32_t size` and `uint32_t type`.
class Native {
 public:
  explicit Native(const void* raw) : raw_(raw) { std::memcpy(&header_, raw, sizeof(header_)); }

  uint32_t type() const { return header_.type; }

  /// A copy, with zeros for what the application's older header lacked. Throws for another type.
  template <class Struct>
  Struct as(uint32_t type, const char* name) const {
    if (header_.type != type || header_.size <= sizeof(header_)) {
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "expected a " + std::string(name) + ", with its size and type set");
    }
    Struct copy{};
    std::memcpy(&copy, raw_, std::min<size_t>(header_.size, sizeof(Struct)));
    return copy;
  }

  /// For an export: writes back as much as the application has room for of what `as` returned.
  template <class Struct>
  void fill(const Struct& result) const {
    std::memcpy(const_cast<void*>(raw_), &result, std::min<size_t>(header_.size, sizeof(Struct)));
  }

 private:
  struct Header {
    uint32_t size;
    uint32_t type;
  };

  const void* raw_;
  Header header_{};
};

}  // namespace tenon::plugin
