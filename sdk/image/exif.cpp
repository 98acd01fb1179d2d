#include "sdk/image/exif.hpp"

#include <cstring>

#include "sdk/image/pixels.hpp"

namespace tenon::image {
namespace {

/// EXIF data is a TIFF file, in either byte order. What lies past its end reads as 0.
class Tiff {
 public:
  explicit Tiff(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  uint32_t number(uint64_t offset, uint64_t width) const {
    if (offset + width > bytes_.size()) {
      return 0;
    }
    const bool big_endian = bytes_[0] == 'M';
    uint32_t value = 0;
    for (uint64_t index = 0; index < width; ++index) {
      value = value << 8 | bytes_[offset + (big_endian ? index : width - 1 - index)];
    }
    return value;
  }

 private:
  std::span<const uint8_t> bytes_;
};

/// How the stored picture is walked to read it upright.
struct Turn {
  bool transposed;
  bool from_the_right;
  bool from_the_bottom;
};

/// For orientations 2 to 8.
constexpr Turn kTurns[] = {
    {false, true, false}, {false, true, true}, {false, false, true}, {true, false, false},
    {true, false, true},  {true, true, true},  {true, true, false},
};

/// The steps are in pixels. Narrow strips keep a walk down the source's columns in the cache.
template <int64_t kBytes>
void gather_pixels(const uint8_t* corner, int64_t x_step, int64_t y_step, Picture& upright) {
  constexpr int64_t kStrip = 64;
  const auto [width, height] = upright.size;
  uint8_t* target = upright.pixels.data();
  for (int64_t left = 0; left < width; left += kStrip) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = left; x < std::min(left + kStrip, width); ++x) {
        std::memcpy(target + (y * width + x) * kBytes, corner + (y * y_step + x * x_step) * kBytes,
                    kBytes);
      }
    }
  }
}

}  // namespace

int orientation_in(std::span<const uint8_t> exif) {
  constexpr uint32_t kTiffMagic = 42;
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kLongType = 4;
  constexpr uint64_t kEntryBytes = 12;
  constexpr char kPrefix[] = "Exif\0";  // JPEG has it, and some writers put it in PNG too
  if (exif.size() >= sizeof kPrefix && std::memcmp(exif.data(), kPrefix, sizeof kPrefix) == 0) {
    exif = exif.subspan(sizeof kPrefix);
  }

  const Tiff tiff(exif);
  const uint64_t directory = tiff.number(4, 4);
  const uint32_t entries = tiff.number(2, 2) == kTiffMagic ? tiff.number(directory, 2) : 0;
  for (uint32_t index = 0; index < entries; ++index) {
    const uint64_t entry = directory + 2 + index * kEntryBytes;
    if (tiff.number(entry, 2) == kOrientationTag) {
      const uint32_t value = tiff.number(entry + 8, tiff.number(entry + 2, 2) == kLongType ? 4 : 2);
      return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
  }
  return 1;
}

Picture turned_upright(Picture picture, int orientation) {
  if (orientation == 1) {
    return picture;
  }
  const Turn turn = kTurns[orientation - 2];
  const auto [width, height] = picture.size;
  const int64_t corner =
      (turn.from_the_right ? width - 1 : 0) + (turn.from_the_bottom ? (height - 1) * width : 0);
  int64_t x_step = turn.from_the_right ? -1 : 1;
  int64_t y_step = turn.from_the_bottom ? -width : width;
  Picture upright{picture.format, picture.size, std::vector<uint8_t>(picture.pixels.size())};
  if (turn.transposed) {
    std::swap(x_step, y_step);
    upright.size = {height, width};
  }

  const int64_t bytes = pixel_bytes(picture.format);
  const auto colour_gatherer = bytes == 3 ? gather_pixels<3> : gather_pixels<4>;
  const auto gather = bytes == 1 ? gather_pixels<1> : colour_gatherer;
  gather(&picture.pixels[corner * bytes], x_step, y_step, upright);
  return upright;
}

}  // namespace tenon::image
