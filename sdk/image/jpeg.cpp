#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>

// jpeglib.h needs <cstdio>, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "sdk/image/decode.hpp"

namespace tenon::image {
namespace {

class JpegReader {
 public:
  JpegReader() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  Picture read(std::span<const std::byte> bytes) {
    if (setjmp(on_error_) != 0) {
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  std::string("cannot decode the JPEG picture: ") + message_.data());
    }
    jpeg_create_decompress(&info_);
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&info_, TRUE);
    if (info_.jpeg_color_space == JCS_CMYK || info_.jpeg_color_space == JCS_YCCK) {
      throw Error(TENON_ERROR_UNSUPPORTED, "CMYK pictures are not supported; save it as RGB");
    }
    picture_ = blank_picture({info_.image_width, info_.image_height});

    info_.out_color_space = JCS_RGB;
    jpeg_start_decompress(&info_);
    const int64_t stride = picture_.size.width * Picture::kChannels;
    while (info_.output_scanline < info_.output_height) {
      JSAMPROW row = picture_.pixels.data() + info_.output_scanline * stride;
      jpeg_read_scanlines(&info_, &row, 1);
    }
    return std::move(picture_);
  }

 private:
  [[noreturn]] static void fail(j_common_ptr info) {
    auto* reader = static_cast<JpegReader*>(info->client_data);
    info->err->format_message(info, reader->message_.data());
    std::longjmp(reader->on_error_, 1);
  }

  // libjpeg only warns when data is missing, and makes up grey pixels.
  static void warn(j_common_ptr info, int /*level*/) {
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE) {
      fail(info);
    }
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  Picture picture_;
};

}  // namespace

Picture decode_jpeg(std::span<const std::byte> bytes) {
  return JpegReader().read(bytes);
}

}  // namespace tenon::image
