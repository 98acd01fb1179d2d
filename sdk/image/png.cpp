// libpng reports errors by longjmp, so whatever needs destroying is made before the setjmp.
#include <png.h>

#include <cstdio>
#include <cstring>
#include <new>

#include "sdk/image/decode.hpp"
#include "sdk/image/exif.hpp"
#include "sdk/image/pixels.hpp"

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

  Picture read(int64_t pixel_limit) {
    if (info_ == nullptr) {
      throw std::bad_alloc();
    }
    if (setjmp(png_jmpbuf(png_)) != 0) {
      refuse(std::string("cannot decode the PNG picture: ") + message_.data());
    }
    read_header(pixel_limit);
    read_rows();
    read_trailing_chunks();
    return turned_upright(std::move(picture_), orientation());
  }

 private:
  void read_header(int64_t pixel_limit) {
    // These are compressed, so a small file could otherwise fill memory with them.
    constexpr png_byte kSkippedChunks[] = "iCCP\0iTXt\0zTXt";
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, kSkippedChunks, 3);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // ours gives the better message
    png_set_read_fn(png_, this, supply);
    png_read_info(png_, info_);

    const int type = png_get_color_type(png_, info_);
    Format format = (type & PNG_COLOR_MASK_COLOR) != 0 ? Format::kRgb : Format::kGrey;
    if ((type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0) {
      format = Format::kRgba;
    }
    const Size size{png_get_image_width(png_, info_), png_get_image_height(png_, info_)};
    picture_ = begin_picture(format, size, pixel_limit);
  }

  void read_rows() {
    png_set_expand(png_);
    png_set_scale_16(png_);
    if (picture_.format != Format::kGrey) {
      png_set_gray_to_rgb(png_);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (png_get_channels(png_, info_) != pixel_bytes(picture_.format)) {
      png_error(png_, "its transparency does not suit its colour type");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < picture_.size.height; ++y) {
        png_read_row(png_, reach_row(picture_, y), nullptr);
      }
    }
  }

  /// EXIF data may follow the pixels. Damage here does not matter, since those are whole.
  void read_trailing_chunks() {
    if (setjmp(png_jmpbuf(png_)) == 0) {
      png_read_end(png_, info_);
    }
  }

  int orientation() const {
    png_uint_32 length = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &length, &exif);
    return orientation_in({exif, length});
  }

  [[noreturn]] static void fail(png_structp png, const char* message) {
    auto& copy = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(copy.data(), copy.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void ignore(png_structp /*png*/, const char* /*warning*/) {}

  static void supply(png_structp png, png_bytep target, size_t count) {
    auto& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) {
      png_error(png, kEndsEarly);
    }
    std::memcpy(target, unread.data(), count);
    unread = unread.subspan(count);
    // libpng would set aside as much memory as the chunk claims, which may be 2 GiB.
    const bool is_chunk_header = (png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0;
    if (is_chunk_header && png_get_uint_32(target) > unread.size()) {
      png_error(png, kEndsEarly);
    }
  }

  std::array<char, 200> message_{};
  std::span<const std::byte> unread_;
  png_structp png_;
  png_infop info_;
  Picture picture_;
};

}  // namespace

Picture decode_png(std::span<const std::byte> bytes, int64_t pixel_limit) {
  return PngReader(bytes).read(pixel_limit);
}

std::vector<std::byte> encode_png(const Frame& frame) {
  const Picture picture = repack(frame, plain_format(frame.format));
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = picture.size.width;
  header.height = picture.size.height;
  header.format = has_alpha(picture.format) ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB;
  if (picture.format == Format::kGrey) {
    header.format = PNG_FORMAT_GRAY;
  }

  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<std::byte> bytes(length);
  if (png_image_write_to_memory(&header, bytes.data(), &length, 0, picture.pixels.data(), 0,
                                nullptr) == 0) {
    refuse("cannot encode a PNG picture of " + size_text(picture.size) +
           " pixels: " + header.message);
  }
  bytes.resize(length);
  bytes.shrink_to_fit();
  return bytes;
}

}  // namespace tenon::image
