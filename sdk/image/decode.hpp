// What the PNG and JPEG readers share.
#pragma once

#include "tenon/image.hpp"

namespace tenon::image {

inline constexpr const char* kEndsEarly = "the file ends early";

/// A picture with no rows yet. Refuses a size over the limit.
Picture begin_picture(Format format, Size size, int64_t pixel_limit);
/// A row to fill. Memory is touched only as rows are reached, so a header's claim costs nothing.
uint8_t* reach_row(Picture& picture, int64_t y);

Picture decode_png(std::span<const std::byte> bytes, int64_t pixel_limit);
Picture decode_jpeg(std::span<const std::byte> bytes, int64_t pixel_limit);

}  // namespace tenon::image
