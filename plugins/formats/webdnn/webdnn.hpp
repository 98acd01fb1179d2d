// The readers of WebDNN 1.2's descriptors. docs/webdnn.md says what they make of one.
#pragma once

#include "json.hpp"
#include "tenon/plugin/format.hpp"

namespace tenon::webdnn {

using namespace formats;

void lift_fallback(const Field& descriptor, const plugin::Import& file, Limits& limits);
void read_webgl(const Field& descriptor, const plugin::Import& file, Limits& limits);

/// Puts the place before the message of any error in `work`.
template <class Work>
void within(std::string_view place, Work work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", place, error.what()));
  }
}

/// Generated kernels and shaders are called `<operator>_<56 hex digits>`.
inline std::string_view without_digest(std::string_view name) {
  constexpr size_t kDigits = 56;
  const size_t last = name.find_last_not_of("0123456789abcdef");
  const bool has_digest =
      last != std::string_view::npos && name[last] == '_' && name.size() - last - 1 == kDigits;
  return has_digest ? name.substr(0, last) : name;
}

}  // namespace tenon::webdnn
