// A PNG or JPEG file. What is ours here is the EXIF parser, and the code around the two libraries.
#include <zlib.h>

#include <vector>

#include "tenon/image.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;

namespace {

/// Or libpng would drop each chunk that has been changed.
void mend_png_checksums(std::span<uint8_t> file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kWord = 4;
  // A chunk is its length, its type, its data, and the checksum of those two.
  for (size_t start = kSignatureBytes; start + 3 * kWord <= file.size();) {
    size_t length = 0;
    for (const uint8_t byte : file.subspan(start, kWord)) {
      length = length << 8 | byte;
    }
    const size_t end = start + 3 * kWord + length;
    if (end > file.size()) {
      return;
    }
    const uLong checksum = crc32(0, &file[start + kWord], kWord + length);
    for (size_t back = 0; back < kWord; ++back) {
      file[end - 1 - back] = checksum >> (8 * back) & 0xff;
    }
    start = end;
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr int64_t kPixelLimit = 1 << 14;
  std::vector<uint8_t> file(data, data + size);
  if (as_text(data, size).starts_with("\x89PNG")) {
    mend_png_checksums(file);
  }
  accepts([&] {
    const auto picture = tenon::image::decode(std::as_bytes(std::span(file)), kPixelLimit);
    const int64_t pixels = picture.size.width * picture.size.height;
    expect(pixels > 0 && !picture.pixels.empty() && picture.pixels.size() % pixels == 0,
           "its pixels do not fill its size");
  });
  return 0;
}
