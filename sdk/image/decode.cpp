#include "sdk/image/decode.hpp"

#include "sdk/image/pixels.hpp"
#include "sdk/support/lookalike.hpp"
#include "sdk/support/url.hpp"

namespace tenon::image {
namespace {

using namespace std::string_view_literals;

struct FileKind {
  std::string_view name;
  std::string_view signature;  ///< '?' stands for any byte.
  Picture (*decode)(std::span<const std::byte>, int64_t) = nullptr;
};

constexpr FileKind kFileKinds[] = {
    {"PNG", "\x89PNG", decode_png},
    {"JPEG", "\xff\xd8\xff", decode_jpeg},
    {"AVIF", "????ftypavi"},
    {"BMP", "BM????\0\0\0\0"sv},
    {"GIF", "GIF8?a"},
    {"HEIF", "????ftyphei"},
    {"HEIF", "????ftypmif1"},
    {"JPEG XL", "\xff\x0a"},
    {"JPEG XL", "\0\0\0\x0cJXL "sv},
    {"TIFF", "II*\0"sv},
    {"TIFF", "MM\0*"sv},
    {"WebP", "RIFF????WEBP"},
};

const FileKind* kind_of(std::span<const std::byte> bytes) {
  const auto matches = [](char expected, std::byte actual) {
    return expected == '?' || expected == static_cast<char>(actual);
  };
  for (const FileKind& kind : kFileKinds) {
    if (bytes.size() >= kind.signature.size() &&
        std::equal(kind.signature.begin(), kind.signature.end(), bytes.begin(), matches)) {
      return &kind;
    }
  }
  return nullptr;
}

}  // namespace

Picture begin_picture(Format format, Size size, int64_t pixel_limit) {
  check_size(size, "the picture");
  if (size.width * size.height > pixel_limit) {
    refuse("the picture has " + size_text(size) + " pixels, more than the limit of " +
           std::to_string(pixel_limit));
  }
  Picture picture{format, size, {}};
  picture.pixels.reserve(size.width * size.height * pixel_bytes(format));
  return picture;
}

uint8_t* reach_row(Picture& picture, int64_t y) {
  const int64_t row_bytes = picture.size.width * pixel_bytes(picture.format);
  picture.pixels.resize(std::max<size_t>(picture.pixels.size(), (y + 1) * row_bytes));
  return &picture.pixels[y * row_bytes];
}

bool is_picture(std::span<const std::byte> bytes) {
  return kind_of(bytes) != nullptr;
}

Picture decode(std::span<const std::byte> bytes, int64_t pixel_limit) {
  const FileKind* kind = kind_of(bytes);
  if (kind == nullptr) {
    const std::string cause = what_it_is_instead(bytes);
    refuse("not a PNG or JPEG picture" + (cause.empty() ? "" : ": " + cause));
  }
  if (kind->decode == nullptr) {
    throw Error(TENON_ERROR_UNSUPPORTED,
                std::string(kind->name) + " pictures are not supported; save it as PNG or JPEG");
  }
  return kind->decode(bytes, pixel_limit);
}

Picture load(const Runtime& runtime, const std::string& location, const Options& options,
             int64_t pixel_limit) {
  const Contents contents = fetch(runtime, location, options);
  try {
    return decode(contents.bytes(), pixel_limit);
  } catch (const Error& error) {
    throw Error(error.code(), without_secrets(location) + ": " + error.what());
  }
}

}  // namespace tenon::image
