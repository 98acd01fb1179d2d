#include "sdk/image/decode.hpp"

#include <string>
#include <string_view>

namespace tenon::image {
namespace {

constexpr std::string_view kPngSignature = "\x89PNG";
constexpr std::string_view kJpegSignature = "\xff\xd8\xff";
constexpr int64_t kMaxPixels = int64_t{1} << 28;

bool starts_with(std::span<const std::byte> bytes, std::string_view signature) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.starts_with(signature);
}

}  // namespace

bool is_picture(std::span<const std::byte> bytes) {
  return starts_with(bytes, kPngSignature) || starts_with(bytes, kJpegSignature);
}

Picture decode(std::span<const std::byte> bytes) {
  if (starts_with(bytes, kPngSignature)) {
    return decode_png(bytes);
  }
  if (starts_with(bytes, kJpegSignature)) {
    return decode_jpeg(bytes);
  }
  throw Error(TENON_ERROR_INVALID_ARGUMENT, "not a PNG or JPEG picture");
}

Picture blank_picture(Size size) {
  if (size.width <= 0 || size.height <= 0 || size.width > kMaxPixels / size.height) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                "a picture must have 1 to " + std::to_string(kMaxPixels) + " pixels, not " +
                    std::to_string(size.width) + " x " + std::to_string(size.height));
  }
  return {size, std::vector<uint8_t>(size.width * size.height * Picture::kChannels)};
}

}  // namespace tenon::image
