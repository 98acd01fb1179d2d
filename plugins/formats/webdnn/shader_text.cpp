#include "shader_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "shader_node.hpp"

namespace tenon::webdnn {
namespace {

/// Empty if the mark is not there.
std::string_view after(std::string_view text, std::string_view mark) {
  const size_t found = text.find(mark);
  return found == std::string_view::npos ? std::string_view() : text.substr(found + mark.size());
}

std::string_view before(std::string_view text, char mark) {
  return text.substr(0, text.find(mark));
}

}  // namespace

int64_t channels_written_by(std::string_view source) {
  while (!(source = after(source, "gl_FragColor")).empty()) {
    if (!source.starts_with(".r ") && !source.starts_with(" = vec4(y, 0, 0, 0)")) {
      return 4;
    }
  }
  return 1;
}

// It has `convert_position_fast(gl_FragCoord.yx,v0, v1, v2, 0)`, and `v2 = ivec3(4, 5, 6);` above.
int64_t elements_written_by(std::string_view source) {
  const std::string_view arguments = after(source, "(gl_FragCoord.yx,");
  const std::string_view shape = before(after(after(arguments, ", "), ", "), ',');
  const std::string_view definition = after(source, fmt::format(" {} = ivec", shape));
  if (shape.empty() || definition.empty()) {
    return 0;
  }
  constexpr int64_t kMostElements = kLongestSide * kLongestSide * 4;
  std::istringstream extents{std::string(before(after(definition, "("), ')'))};
  int64_t elements = 1;
  for (int64_t extent = 0; extents >> extent; extents.ignore()) {
    // A slice of one axis is given a second, of 0.
    elements = std::min(elements * std::clamp<int64_t>(extent, 1, kMostElements), kMostElements);
  }
  return elements;
}

}  // namespace tenon::webdnn
