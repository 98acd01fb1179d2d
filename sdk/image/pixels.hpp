// Every pixel format, seen as rows of RGBA.
#pragma once

#include <algorithm>
#include <string>

#include "tenon/image.hpp"

namespace tenon::image {

inline constexpr int64_t kRgbaBytes = 4;
inline constexpr int64_t kAlpha = 3;
/// Keeps the product of two lengths and a pixel's size far from overflow.
inline constexpr int64_t kMaxLength = int64_t{1} << 24;

[[noreturn]] void refuse(const std::string& message);
/// "640 x 480"
std::string size_text(Size size);
/// Refuses an empty or absurd size. `what` begins the message.
void check_size(Size size, const std::string& what);

/// In a format that is not YUV.
int64_t pixel_bytes(Format format);
bool has_alpha(Format format);
/// The one of grey, RGB and RGBA that loses nothing of this format.
Format plain_format(Format format);

inline uint8_t clamp_to_byte(int32_t level) {
  return static_cast<uint8_t>(std::clamp(level, 0, 255));
}

/// `level * fraction / 255`, rounded.
inline uint8_t times_fraction(uint32_t level, uint32_t fraction) {
  return static_cast<uint8_t>((level * fraction + 127) / 255);
}

/// BT.709 luma, which is exact for a grey pixel.
inline double luma_of(const uint8_t* rgb) {
  return (2126 * rgb[0] + 7152 * rgb[1] + 722 * rgb[2]) / 10000.0;
}

class RowReader {
 public:
  /// Refuses a frame whose size, planes or strides cannot be right.
  explicit RowReader(const Frame& frame);

  /// Converts `count` pixels of a row, from `left` on. They must lie in the frame.
  void read(int64_t y, int64_t left, int64_t count, uint8_t* rgba) const;

 private:
  const uint8_t* row(size_t plane, int64_t y) const;

  Frame frame_;  ///< With every plane and stride filled in.
};

/// The same pixels as grey, RGB or RGBA.
Picture repack(const Frame& frame, Format format);

}  // namespace tenon::image
