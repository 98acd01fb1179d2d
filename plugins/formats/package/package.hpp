// What the reader and the writer agree on. docs/packages.md describes the format.
#pragma once

#include <string_view>

#include "json.hpp"
#include "tenon/plugin/export.hpp"
#include "tenon/plugin/format.hpp"

namespace tenon::package {

using namespace formats;

inline constexpr const char* kGraphFile = "graph.json";
inline constexpr const char* kWeightsFile = "weights.bin";
inline constexpr const char* kFormatName = "tenon-package";
/// It rises only for what an older reader would get wrong by ignoring it, and a package is given
/// the lowest version that can hold it.
inline constexpr int64_t kFormatVersion = 1;
/// Of each weight in its file.
inline constexpr size_t kAlignment = 64;
inline constexpr const char* kExactEncoding = "raw";
inline constexpr const char* kExactElementsKey = "exact_elements";

/// Some editors put one in.
inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

/// Whether it is a package's graph.json, of any version and in any state.
inline bool looks_like_package(std::string_view text) {
  text = without_byte_order_mark(text);
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && text[start] == '{' &&
         text.substr(start, 4096).find(kFormatName) != std::string_view::npos;
}

void read_package(const plugin::Import& file);
void write_package(const plugin::Export& model);

}  // namespace tenon::package
