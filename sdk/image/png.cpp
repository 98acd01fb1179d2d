#include <png.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <new>
#include <string>

#include "sdk/image/decode.hpp"

namespace tenon::image {
namespace {

// libpng's simplified API would apply gamma, which the tools that train models do not.
class PngReader {
 public:
  explicit PngReader(std::span<const std::byte> bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Picture read() {
    if (info_ == nullptr) {
      throw std::bad_alloc();
    }
    if (setjmp(png_jmpbuf(png_)) != 0) {
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  std::string("cannot decode the PNG picture: ") + message_.data());
    }
    png_set_read_fn(png_, this, supply);
    png_read_info(png_, info_);
    picture_ = blank_picture({png_get_image_width(png_, info_), png_get_image_height(png_, info_)});

    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    const int64_t stride = picture_.size.width * Picture::kChannels;
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < picture_.size.height; ++y) {
        png_read_row(png_, picture_.pixels.data() + y * stride, nullptr);
      }
    }
    return std::move(picture_);
  }

 private:
  [[noreturn]] static void fail(png_structp png, const char* message) {
    auto& copy = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(copy.data(), copy.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void ignore(png_structp /*png*/, const char* /*warning*/) {}

  static void supply(png_structp png, png_bytep target, size_t count) {
    auto& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) {
      png_error(png, "the file ends early");
    }
    std::memcpy(target, unread.data(), count);
    unread = unread.subspan(count);
  }

  std::array<char, 200> message_{};
  std::span<const std::byte> unread_;
  png_structp png_;
  png_infop info_;
  Picture picture_;
};

}  // namespace

Picture decode_png(std::span<const std::byte> bytes) {
  return PngReader(bytes).read();
}

}  // namespace tenon::image
