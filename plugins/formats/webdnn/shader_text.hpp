// What a shader's text tells of its result.
//
// The converter lets variables share a texture, and records just one's channels and length.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::webdnn {

/// 1 or 4, by how it writes its colour.
int64_t channels_written_by(std::string_view source);

/// The elements of the shape in which it looks up its own place. 0 if it has no such shape, as
/// when it goes through its inputs texel by texel.
int64_t elements_written_by(std::string_view source);

}  // namespace tenon::webdnn
