#include "sdk/image/pixels.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace tenon::image {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kOpaque = 0xff000000;

/// The bytes in a row, and the rows, of each plane.
std::vector<Size> plane_sizes(Format format, Size size) {
  const Size chroma{(size.width + 1) / 2, (size.height + 1) / 2};
  switch (format) {
    case Format::kNv12:
      return {size, {2 * chroma.width, chroma.height}};
    case Format::kI420:
      return {size, chroma, chroma};
    case Format::kYuyv:
      return {{4 * chroma.width, size.height}};
    default:
      return {{pixel_bytes(format) * size.width, size.height}};
  }
}

void store_pixel(uint8_t* rgba, int64_t x, uint32_t pixel) {
  std::memcpy(rgba + x * kRgbaBytes, &pixel, sizeof pixel);
}

void expand_grey(const uint8_t* grey, int64_t count, uint8_t* rgba) {
  for (int64_t x = 0; x < count; ++x) {
    store_pixel(rgba, x, grey[x] * 0x010101U | kOpaque);
  }
}

void expand_rgb(const uint8_t* rgb, int64_t count, uint8_t* rgba) {
  // One load of four bytes is quickest, but would overrun the last pixel.
  uint32_t pixel = 0;
  for (int64_t x = 0; x < count - 1; ++x) {
    std::memcpy(&pixel, rgb + 3 * x, 4);
    store_pixel(rgba, x, pixel | kOpaque);
  }
  const uint8_t* last = rgb + 3 * (count - 1);
  store_pixel(rgba, count - 1, last[0] | last[1] << 8 | last[2] << 16 | kOpaque);
}

void swap_red_and_blue(uint8_t* rgba, int64_t count) {
  for (int64_t x = 0; x < count; ++x) {
    uint32_t pixel = 0;
    std::memcpy(&pixel, rgba + x * kRgbaBytes, sizeof pixel);
    store_pixel(rgba, x, (pixel & 0xff00ff00) | std::rotl(pixel & 0x00ff00ff, 16));
  }
}

/// YUV to RGB. Factors and levels have 16 bits, so that compilers can use the narrow vectors.
class YuvToRgb {
 public:
  YuvToRgb(YuvMatrix matrix, YuvRange range) {
    const auto [red, blue] = matrix == YuvMatrix::kBt601   ? std::pair(0.299, 0.114)
                             : matrix == YuvMatrix::kBt709 ? std::pair(0.2126, 0.0722)
                                                           : std::pair(0.2627, 0.0593);
    const double green = 1 - red - blue;
    const bool limited = range == YuvRange::kLimited;
    const double chroma_gain = limited ? 255.0 / 224 : 1;
    black_ = limited ? 16 : 0;
    y_gain_ = fixed(limited ? 255.0 / 219 : 1);
    v_to_red_ = fixed(chroma_gain * 2 * (1 - red));
    u_to_blue_ = fixed(chroma_gain * 2 * (1 - blue));
    v_to_green_ = fixed(-chroma_gain * 2 * (1 - red) * red / green);
    u_to_green_ = fixed(-chroma_gain * 2 * (1 - blue) * blue / green);
  }

  void convert(uint8_t y, uint8_t u, uint8_t v, uint8_t* rgba) const {
    const auto blueness = static_cast<int16_t>(u - 128);
    const auto redness = static_cast<int16_t>(v - 128);
    const int32_t luma = static_cast<int16_t>(y - black_) * y_gain_ + kOne / 2;
    rgba[0] = level(luma + redness * v_to_red_);
    rgba[1] = level(luma + redness * v_to_green_ + blueness * u_to_green_);
    rgba[2] = level(luma + blueness * u_to_blue_);
    rgba[kAlpha] = 255;
  }

 private:
  static constexpr int kFractionBits = 13;
  static constexpr int32_t kOne = 1 << kFractionBits;

  static int16_t fixed(double factor) { return static_cast<int16_t>(std::lround(factor * kOne)); }
  static uint8_t level(int32_t sum) {
    const auto whole = static_cast<int16_t>(sum >> kFractionBits);
    return static_cast<uint8_t>(std::min<int16_t>(std::max<int16_t>(whole, 0), 255));
  }

  int16_t black_;
  int16_t y_gain_;
  int16_t v_to_red_;
  int16_t v_to_green_;
  int16_t u_to_green_;
  int16_t u_to_blue_;
};

/// The steps are the bytes from one sample to the next. Two pixels share each U and V.
template <int64_t kLumaStep, int64_t kChromaStep>
void expand_yuv(YuvToRgb colours, const uint8_t* y, const uint8_t* u, const uint8_t* v,
                int64_t left, int64_t count, uint8_t* __restrict rgba) {
  const auto convert = [&](int64_t x, int64_t pair) {
    colours.convert(y[x * kLumaStep], u[pair * kChromaStep], v[pair * kChromaStep],
                    rgba + (x - left) * kRgbaBytes);
  };
  const int64_t end = left + count;
  if (left % 2 != 0) {
    convert(left, left / 2);
  }
  for (int64_t pair = (left + 1) / 2; pair < end / 2; ++pair) {
    convert(2 * pair, pair);
    convert(2 * pair + 1, pair);
  }
  if (end % 2 != 0) {
    convert(end - 1, end / 2);
  }
}

}  // namespace

void refuse(const std::string& message) {
  throw Error(TENON_ERROR_INVALID_ARGUMENT, message);
}

std::string size_text(Size size) {
  return std::to_string(size.width) + " x " + std::to_string(size.height);
}

void check_size(Size size, const std::string& what) {
  if (std::min(size.width, size.height) < 1 || std::max(size.width, size.height) > kMaxLength) {
    refuse(what + " is " + size_text(size) + " pixels, but a side must be from 1 to " +
           std::to_string(kMaxLength));
  }
}

int64_t pixel_bytes(Format format) {
  switch (format) {
    case Format::kGrey:
      return 1;
    case Format::kRgb:
    case Format::kBgr:
      return 3;
    case Format::kRgba:
    case Format::kBgra:
      return 4;
    default:
      refuse("a picture's format must be grey, RGB, BGR, RGBA or BGRA; only a frame can be YUV");
  }
}

bool has_alpha(Format format) {
  return format == Format::kRgba || format == Format::kBgra;
}

Format plain_format(Format format) {
  if (format == Format::kGrey) {
    return format;
  }
  return has_alpha(format) ? Format::kRgba : Format::kRgb;
}

Picture::operator Frame() const {
  check_size(size, "the picture");
  if (const int64_t needed = size.width * size.height * pixel_bytes(format);
      std::ssize(pixels) != needed) {
    refuse("a picture of " + size_text(size) + " pixels needs " + std::to_string(needed) +
           " bytes in its format, but has " + std::to_string(pixels.size()));
  }
  return {format, size, {Plane{pixels.data()}}};
}

RowReader::RowReader(const Frame& frame) : frame_(frame) {
  check_size(frame.size, "the frame");
  const std::vector<Size> sizes = plane_sizes(frame.format, frame.size);
  const int64_t first_stride = frame.planes[0].stride;
  const int64_t later_stride =
      frame.format == Format::kI420 ? first_stride / 2 + first_stride % 2 : first_stride;
  for (size_t index = 0; index < sizes.size(); ++index) {
    Plane& plane = frame_.planes[index];
    const int64_t row_bytes = sizes[index].width;
    if (plane.stride == 0) {
      plane.stride = index == 0 ? row_bytes : std::max(row_bytes, later_stride);
    }
    if (plane.stride > -row_bytes && plane.stride < row_bytes) {
      refuse("plane " + std::to_string(index) + " of the frame has a stride of " +
             std::to_string(plane.stride) + " bytes, but its rows have " +
             std::to_string(row_bytes));
    }
    if (plane.data == nullptr && (index == 0 || frame_.planes[index - 1].stride < 0)) {
      refuse("plane " + std::to_string(index) + " of the frame has no address");
    }
    if (plane.data == nullptr) {
      plane.data = row(index - 1, sizes[index - 1].height);
    }
  }
}

const uint8_t* RowReader::row(size_t plane, int64_t y) const {
  return static_cast<const uint8_t*>(frame_.planes[plane].data) + y * frame_.planes[plane].stride;
}

void RowReader::read(int64_t y, int64_t left, int64_t count, uint8_t* rgba) const {
  const uint8_t* first = row(0, y);
  const auto colours = [&] { return YuvToRgb(frame_.matrix, frame_.range); };
  switch (frame_.format) {
    case Format::kGrey:
      expand_grey(first + left, count, rgba);
      break;
    case Format::kRgb:
    case Format::kBgr:
      expand_rgb(first + 3 * left, count, rgba);
      break;
    case Format::kRgba:
    case Format::kBgra:
      std::copy_n(first + left * kRgbaBytes, count * kRgbaBytes, rgba);
      break;
    case Format::kNv12:
      expand_yuv<1, 2>(colours(), first, row(1, y / 2), row(1, y / 2) + 1, left, count, rgba);
      break;
    case Format::kI420:
      expand_yuv<1, 1>(colours(), first, row(1, y / 2), row(2, y / 2), left, count, rgba);
      break;
    case Format::kYuyv:
      expand_yuv<2, 4>(colours(), first, first + 1, first + 3, left, count, rgba);
      break;
  }
  if (frame_.format == Format::kBgr || frame_.format == Format::kBgra) {
    swap_red_and_blue(rgba, count);
  }
}

Picture repack(const Frame& frame, Format format) {
  const RowReader reader(frame);
  const auto [width, height] = frame.size;
  const int64_t channels = pixel_bytes(format);
  Picture picture{format, frame.size, std::vector<uint8_t>(width * height * channels)};
  std::vector<uint8_t> line(width * kRgbaBytes);
  uint8_t* target = picture.pixels.data();
  for (int64_t y = 0; y < height; ++y) {
    reader.read(y, 0, width, line.data());
    for (int64_t x = 0; x < width; ++x) {
      const uint8_t* rgba = &line[x * kRgbaBytes];
      if (format == Format::kGrey) {
        *target++ = static_cast<uint8_t>(std::lrint(luma_of(rgba)));
      } else {
        target = std::copy_n(rgba, channels, target);
      }
    }
  }
  return picture;
}

}  // namespace tenon::image
