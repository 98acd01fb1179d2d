// libjpeg reports errors by longjmp, so whatever needs destroying is made before the setjmp.
#include <csetjmp>
#include <cstdio>
#include <cstring>

// jpeglib.h needs <cstdio>, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "sdk/image/decode.hpp"
#include "sdk/image/exif.hpp"
#include "sdk/image/pixels.hpp"

namespace tenon::image {
namespace {

/// Takes the place of libjpeg's handlers, which print and exit.
struct JpegErrors : jpeg_error_mgr {
  JpegErrors() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = fail;
    emit_message = warn;
  }

  [[noreturn]] static void fail_with(j_common_ptr info, const char* cause) {
    auto& errors = *static_cast<JpegErrors*>(info->err);
    std::snprintf(errors.message.data(), errors.message.size(), "%s", cause);
    std::longjmp(errors.on_error, 1);
  }

  [[noreturn]] static void fail(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> cause{};
    info->err->format_message(info, cause.data());
    fail_with(info, cause.data());
  }

  // libjpeg only warns when data is missing, and makes up grey pixels.
  static void warn(j_common_ptr info, int /*level*/) {
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF) {
      fail_with(info, kEndsEarly);
    }
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
      fail(info);
    }
  }

  std::jmp_buf on_error{};
  std::array<char, JMSG_LENGTH_MAX> message{};
};

/// The inks are stored inverted, as Photoshop writes them and other readers expect.
void cmyk_to_rgb(const uint8_t* cmyk, int64_t count, uint8_t* rgb) {
  for (int64_t x = 0; x < count; ++x, cmyk += 4) {
    for (int64_t channel = 0; channel < 3; ++channel) {
      *rgb++ = times_fraction(cmyk[channel], cmyk[3]);
    }
  }
}

class JpegReader {
 public:
  JpegReader() {
    info_.err = &errors_;
    info_.client_data = this;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  Picture read(std::span<const std::byte> bytes, int64_t pixel_limit) {
    if (setjmp(errors_.on_error) != 0) {
      refuse(std::string("cannot decode the JPEG picture: ") + errors_.message.data());
    }
    jpeg_create_decompress(&info_);
    info_.progress = &progress_;
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_set_marker_processor(&info_, kExifMarker, find_exif);
    jpeg_read_header(&info_, TRUE);

    // libjpeg has chosen grey, RGB or CMYK by now.
    const Format format = info_.out_color_space == JCS_GRAYSCALE ? Format::kGrey : Format::kRgb;
    if (info_.out_color_space != JCS_GRAYSCALE && info_.out_color_space != JCS_CMYK) {
      info_.out_color_space = JCS_RGB;
    }
    picture_ = begin_picture(format, {info_.image_width, info_.image_height}, pixel_limit);
    read_rows();
    return turned_upright(std::move(picture_), orientation_in(exif_));
  }

 private:
  static constexpr int kExifMarker = JPEG_APP0 + 1;

  /// Each scan is a pass over the picture and may take only a few bytes. Encoders write about 10.
  static void limit_scans(j_common_ptr info) {
    if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > 500) {
      JpegErrors::fail_with(info, "it has more than 500 progressive scans");
    }
  }

  void read_rows() {
    const bool is_cmyk = info_.out_color_space == JCS_CMYK;
    inks_.resize(is_cmyk ? 4 * picture_.size.width : 0);
    jpeg_start_decompress(&info_);
    while (info_.output_scanline < info_.output_height) {
      uint8_t* target = reach_row(picture_, info_.output_scanline);
      JSAMPROW row = is_cmyk ? inks_.data() : target;
      jpeg_read_scanlines(&info_, &row, 1);
      if (is_cmyk) {
        cmyk_to_rgb(row, picture_.size.width, target);
      }
    }
  }

  /// jpeg_save_markers would take time that grows with the square of the number of markers.
  static boolean find_exif(j_decompress_ptr info) {
    constexpr size_t kLengthBytes = 2;  // the length counts them too
    const std::span<const uint8_t> rest(info->src->next_input_byte, info->src->bytes_in_buffer);
    const size_t stated = rest.size() < kLengthBytes ? 0 : rest[0] << 8 | rest[1];
    const size_t length = std::max(stated, kLengthBytes);
    if (length > rest.size()) {
      JpegErrors::fail_with(reinterpret_cast<j_common_ptr>(info), kEndsEarly);
    }
    // XMP data uses the same marker.
    const std::span<const uint8_t> data = rest.first(length).subspan(kLengthBytes);
    std::span<const uint8_t>& exif = static_cast<JpegReader*>(info->client_data)->exif_;
    if (exif.empty() && data.size() >= 4 && std::memcmp(data.data(), "Exif", 4) == 0) {
      exif = data;
    }
    info->src->skip_input_data(info, static_cast<long>(length));
    return TRUE;
  }

  JpegErrors errors_;
  jpeg_progress_mgr progress_{.progress_monitor = limit_scans};
  jpeg_decompress_struct info_{};
  Picture picture_;
  std::vector<uint8_t> inks_;
  std::span<const uint8_t> exif_;
};

class JpegWriter : jpeg_destination_mgr {
 public:
  JpegWriter()
      : jpeg_destination_mgr{.init_destination = [](j_compress_ptr info) { grow(info); },
                             .empty_output_buffer = grow,
                             .term_destination = [](j_compress_ptr /*info*/) {}} {
    info_.err = &errors_;
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() { jpeg_destroy_compress(&info_); }

  /// The picture is grey or RGB.
  std::vector<std::byte> write(Picture& picture, int quality) {
    if (setjmp(errors_.on_error) != 0) {
      refuse(std::string("cannot encode the JPEG picture: ") + errors_.message.data());
    }
    jpeg_create_compress(&info_);
    info_.dest = this;
    info_.image_width = picture.size.width;
    info_.image_height = picture.size.height;
    info_.input_components = pixel_bytes(picture.format);
    info_.in_color_space = picture.format == Format::kGrey ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, quality, TRUE);
    jpeg_start_compress(&info_, TRUE);
    while (info_.next_scanline < info_.image_height) {
      JSAMPROW row = reach_row(picture, info_.next_scanline);
      jpeg_write_scanlines(&info_, &row, 1);
    }
    jpeg_finish_compress(&info_);
    bytes_.resize(bytes_.size() - free_in_buffer);
    return std::move(bytes_);
  }

 private:
  static boolean grow(j_compress_ptr info) {
    if (!static_cast<JpegWriter*>(info->dest)->add_room()) {
      JpegErrors::fail_with(reinterpret_cast<j_common_ptr>(info), "out of memory");
    }
    return TRUE;
  }

  bool add_room() {
    const size_t used = bytes_.size();
    try {
      bytes_.resize(2 * used + 4096);
    } catch (const std::bad_alloc&) {
      return false;
    }
    next_output_byte = reinterpret_cast<JOCTET*>(&bytes_[used]);
    free_in_buffer = bytes_.size() - used;
    return true;
  }

  JpegErrors errors_;
  jpeg_compress_struct info_{};
  std::vector<std::byte> bytes_;
};

}  // namespace

Picture decode_jpeg(std::span<const std::byte> bytes, int64_t pixel_limit) {
  return JpegReader().read(bytes, pixel_limit);
}

std::vector<std::byte> encode_jpeg(const Frame& frame, int quality) {
  if (quality < 1 || quality > 100) {
    refuse("a JPEG's quality must be from 1 to 100, not " + std::to_string(quality));
  }
  Picture picture = repack(frame, frame.format == Format::kGrey ? Format::kGrey : Format::kRgb);
  return JpegWriter().write(picture, quality);
}

}  // namespace tenon::image
