// What the command cannot reach. tests/cli/test_pictures.py compares the rest with Pillow.
#include "tenon/image.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <limits>
#include <random>

#include "tenon/top_k.hpp"

namespace tenon::image {
namespace {

using Bytes = std::vector<uint8_t>;
using Catch::Contains;

Bytes noise(int64_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  Bytes bytes(count);
  for (uint8_t& byte : bytes) {
    byte = static_cast<uint8_t>(random());
  }
  return bytes;
}

Bytes pixels_of(const Frame& frame) {
  return resize(frame, frame.size).pixels;
}

template <class T>
struct Tensor {
  explicit Tensor(std::vector<int64_t> shape)
      : dims(std::move(shape)), elements(element_count(dims)) {}
  operator TensorView() { return {dtype_of<T>(), dims, elements.data()}; }

  std::vector<int64_t> dims;
  std::vector<T> elements;
};

/// The rows with `stride` bytes each, except that nothing follows the last.
Bytes with_stride(const Bytes& rows, int64_t row_bytes, int64_t stride) {
  const int64_t count = std::ssize(rows) / row_bytes;
  Bytes spaced((count - 1) * stride + row_bytes, 0xee);
  for (int64_t y = 0; y < count; ++y) {
    std::copy_n(&rows[y * row_bytes], row_bytes, &spaced[y * stride]);
  }
  return spaced;
}

/// One picture of 37 x 5 pixels, which leaves half a chroma sample on each axis.
struct YuvSamples {
  static constexpr Size kSize{37, 5};
  static constexpr Size kChroma{19, 3};

  Bytes y = noise(kSize.width * kSize.height, 1);
  Bytes u = noise(kChroma.width * kChroma.height, 2);
  Bytes v = noise(kChroma.width * kChroma.height, 3);

  Frame i420() const { return {Format::kI420, kSize, {{{y.data()}, {u.data()}, {v.data()}}}}; }

  Bytes interleaved_chroma() const {
    Bytes bytes;
    for (size_t at = 0; at < u.size(); ++at) {
      bytes.insert(bytes.end(), {u[at], v[at]});
    }
    return bytes;
  }

  Bytes yuyv() const {
    Bytes bytes;
    for (int64_t row = 0; row < kSize.height; ++row) {
      for (int64_t x = 0; x < 2 * kChroma.width; ++x) {
        bytes.push_back(x < kSize.width ? y[row * kSize.width + x] : 0);
        bytes.push_back((x % 2 == 0 ? u : v)[row / 2 * kChroma.width + x / 2]);
      }
    }
    return bytes;
  }
};

TEST_CASE("a very thin picture is stretched as its column would be") {
  const Picture thin{Format::kRgb, {1, 1 << 18}, noise(3 << 18)};
  const Picture column = resize(thin, {1, 100});
  CHECK(resize(thin, {100, 100}).pixels == resize(column, {100, 100}).pixels);

  Geometry part;
  part.destination = {-20, -30, 120, 100};
  CHECK(resize(thin, {100, 50}, part).pixels == resize(column, {100, 50}, part).pixels);
}

TEST_CASE("YUV follows its matrix and range") {
  struct Matrix {
    YuvMatrix name;
    double red_v, green_u, green_v, blue_u;
  };
  const Matrix matrix = GENERATE(Matrix{YuvMatrix::kBt601, 1.402, -0.344136, -0.714136, 1.772},
                                 Matrix{YuvMatrix::kBt709, 1.5748, -0.187324, -0.468124, 1.8556},
                                 Matrix{YuvMatrix::kBt2020, 1.4746, -0.164553, -0.571353, 1.8814});
  const bool full = GENERATE(false, true);
  const YuvSamples samples;
  Frame frame = samples.i420();
  frame.matrix = matrix.name;
  frame.range = full ? YuvRange::kFull : YuvRange::kLimited;

  const Bytes actual = pixels_of(frame);
  double worst = 0;
  for (int64_t at = 0; at < std::ssize(samples.y); ++at) {
    const int64_t chroma = at / 37 / 2 * 19 + at % 37 / 2;
    const double y = full ? samples.y[at] : (samples.y[at] - 16) * 255.0 / 219;
    const double u = (samples.u[chroma] - 128) * (full ? 1 : 255.0 / 224);
    const double v = (samples.v[chroma] - 128) * (full ? 1 : 255.0 / 224);
    const std::array<double, 3> rgb{
        y + matrix.red_v * v, y + matrix.green_u * u + matrix.green_v * v, y + matrix.blue_u * u};
    for (int64_t channel = 0; channel < 3; ++channel) {
      const double expected = std::clamp(rgb[channel], 0.0, 255.0);
      worst = std::max(worst, std::abs(actual[3 * at + channel] - expected));
    }
  }
  CHECK(worst < 0.53);  // rounding, and 13-bit factors
}

TEST_CASE("every arrangement of YUV gives the same pixels") {
  const YuvSamples samples;
  const Size size = YuvSamples::kSize;
  const auto joined = [](const std::vector<std::pair<Bytes, size_t>>& planes) {
    Bytes all;
    for (const auto& [plane, length] : planes) {
      all.insert(all.end(), plane.begin(), plane.end());
      all.resize(all.size() + length - plane.size());
    }
    return all;
  };
  const Bytes uv = samples.interleaved_chroma();
  const Bytes wide_y = with_stride(samples.y, 37, 48);
  const Bytes wide_uv = with_stride(uv, 38, 48);
  const Bytes nv12 = joined({{samples.y, 37 * 5}, {uv, 38 * 3}});
  const Bytes wide_nv12 = joined({{wide_y, 48 * 5}, {wide_uv, 48 * 3}});
  const Bytes i420 = joined({{samples.y, 37 * 5}, {samples.u, 19 * 3}, {samples.v, 19 * 3}});
  const Bytes wide_i420 = joined({{wide_y, 48 * 5},
                                  {with_stride(samples.u, 19, 24), 24 * 3},
                                  {with_stride(samples.v, 19, 24), 24 * 3}});
  const Bytes yuyv = samples.yuyv();
  const Bytes wide_yuyv = with_stride(yuyv, 76, 81);

  const Picture whole = resize(samples.i420(), size);
  for (const Frame& frame : {
           Frame{Format::kNv12, size, {{{nv12.data()}}}},
           Frame{Format::kNv12, size, {{{wide_nv12.data(), 48}}}},
           Frame{Format::kNv12, size, {{{samples.y.data()}, {wide_uv.data(), 48}}}},
           Frame{Format::kI420, size, {{{i420.data()}}}},
           Frame{Format::kI420, size, {{{wide_i420.data(), 48}}}},
           Frame{Format::kYuyv, size, {{{yuyv.data()}}}},
           Frame{Format::kYuyv, size, {{{wide_yuyv.data(), 81}}}},
       }) {
    CHECK(pixels_of(frame) == whole.pixels);
    for (const Rectangle part : {Rectangle{1, 1, 1, 3}, {2, 0, 1, 1}, {3, 1, 33, 4}}) {
      const Size kept{part.width, part.height};
      CHECK(resize(frame, kept, {part}).pixels == resize(whole, kept, {part}).pixels);
    }
  }
}

TEST_CASE("packed formats, with any stride") {
  const Bytes rows{1, 2, 3, 4, 5, 6, 7, 8, 99, 11, 12, 13, 14, 15, 16, 17, 18};
  const auto pixels = [&](Format format, Size size, int64_t first, int64_t stride) {
    return pixels_of({format, size, {{{&rows[first], stride}}}});
  };
  CHECK(pixels(Format::kGrey, {2, 2}, 0, 9) == Bytes{1, 2, 11, 12});
  CHECK(pixels(Format::kRgb, {2, 1}, 0, 0) == Bytes{1, 2, 3, 4, 5, 6});
  CHECK(pixels(Format::kBgr, {1, 2}, 0, 9) == Bytes{3, 2, 1, 13, 12, 11});
  CHECK(pixels(Format::kRgba, {1, 2}, 9, -9) == Bytes{11, 12, 13, 14, 1, 2, 3, 4});
  CHECK(pixels(Format::kBgra, {2, 1}, 9, 0) == Bytes{13, 12, 11, 14, 17, 16, 15, 18});
}

TEST_CASE("what cannot be right is refused") {
  const Bytes bytes(64);
  const auto frame = [&](Format format, Size size, int64_t stride) {
    return Frame{format, size, {{{bytes.data(), stride}}}};
  };
  const Frame good = frame(Format::kRgb, {4, 4}, 0);
  CHECK_THROWS_WITH(pixels_of(frame(Format::kRgb, {4, 4}, 11)), Contains("stride of 11"));
  CHECK_THROWS_WITH(pixels_of(frame(Format::kRgb, {0, 4}, 0)), Contains("0 x 4"));
  CHECK_THROWS_WITH(pixels_of(frame(Format::kNv12, {4, 4}, -4)), Contains("plane 1"));
  CHECK_THROWS_WITH(pixels_of({Format::kRgb, {4, 4}}), Contains("no address"));
  CHECK_THROWS_WITH(pixels_of(Picture{Format::kRgb, {4, 4}, bytes}), Contains("needs 48 bytes"));
  CHECK_THROWS_WITH(resize(good, {2, 2}, {.fit = Fit::kCrop, .crop_fraction = NAN}),
                    Contains("crop fraction"));
  for (const int64_t left : {int64_t{4}, INT64_MAX, INT64_MIN}) {
    CHECK_THROWS_WITH(resize(good, {2, 2}, {Rectangle{left, 0, 2, 2}}), Contains("outside"));
  }
  CHECK_THROWS_WITH(encode_jpeg(good, 0), Contains("quality"));
  CHECK_THROWS_WITH(encode_jpeg(Picture{Format::kGrey, {70000, 1}, Bytes(70000)}),
                    Contains("65500"));
  CHECK_THROWS_WITH(decode({}), Contains("empty"));
  CHECK_THROWS_WITH(preset("coco"), Contains("imagenet, "));

  Tensor<float> tensor({2, 3, 2, 2});
  CHECK_THROWS_WITH(write(good, tensor, {}, 2), Contains("batch of 2"));
  CHECK_THROWS_WITH(write(good, {DType::kFloat32, tensor.dims, nullptr}), Contains("host memory"));
  CHECK_THROWS_WITH(write(good, {DType::kInt4, tensor.dims, tensor.elements.data()}),
                    Contains("int4"));
  CHECK_THROWS_WITH(read(tensor, {.scale = {0}}), Contains("scale of 0"));
}

TEST_CASE("each item of a batch is written and read back alone") {
  const Picture picture{Format::kRgba, {7, 5}, noise(7 * 5 * 4)};
  Conversion conversion{.order = ChannelOrder::kBgr, .scale = {0.1, 0.2, 0.3}, .bias = {1, 2, 3}};
  conversion.layout = GENERATE(Layout::kChw, Layout::kHwc);
  Tensor<float> tensor(conversion.layout == Layout::kChw ? std::vector<int64_t>{3, 4, 5, 7}
                                                         : std::vector<int64_t>{3, 5, 7, 4});
  write(picture, tensor, conversion, 1);
  CHECK(read(tensor, conversion, 1).pixels == picture.pixels);
  CHECK(tensor.elements[140] == Approx(picture.pixels[2] * 0.1 + 1));
  CHECK(std::count(tensor.elements.begin(), tensor.elements.begin() + 140, 0.0F) == 140);
  CHECK(std::count(tensor.elements.begin() + 280, tensor.elements.end(), 0.0F) == 140);
}

TEST_CASE("write says where the picture went, which undoes its padding") {
  const Picture picture{Format::kRgb, {8, 3}, noise(8 * 3 * 3)};
  Tensor<uint8_t> tensor({1, 3, 8, 8});
  const Rectangle placed = write(picture, tensor, {.geometry = {.fit = Fit::kPad}});
  CHECK(placed == Rectangle{0, 2, 8, 3});
  CHECK(resize(read(tensor), picture.size, {placed}).pixels == picture.pixels);
  CHECK(write(picture, tensor, {.geometry = {.fit = Fit::kCrop}}) == Rectangle{-6, 0, 21, 8});
}

TEST_CASE("a file with any byte changed, or cut anywhere, decodes or gives an error") {
  const Picture picture{Format::kRgb, {9, 9}, noise(9 * 9 * 3)};
  const auto file = GENERATE(true, false) ? encode_png(picture) : encode_jpeg(picture);
  CHECK(decode(file).size == picture.size);
  size_t refused = 0;
  const auto attempt = [&](std::span<const std::byte> bytes) {
    try {
      pixels_of(decode(bytes, 1 << 16));
    } catch (const Error&) {
      ++refused;
    }
  };
  for (size_t length = 0; length < file.size(); ++length) {
    attempt(std::span(file).first(length));
  }
  CHECK(refused >= file.size() - 12);  // a PNG's last chunk holds nothing
  for (size_t at = 0; at < file.size(); ++at) {
    std::vector<std::byte> damaged = file;
    damaged[at] = ~damaged[at];
    attempt(damaged);
  }
  CHECK(refused > file.size());
}

TEST_CASE("top-k puts ties in order and NaN last") {
  using Indices = std::vector<size_t>;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> scores{NAN, 2, -kInfinity, 2, NAN, kInfinity, 0.0F, -0.0F};
  CHECK(largest(scores) == Indices{5});
  CHECK(largest(scores, 99) == Indices{5, 1, 3, 6, 7, 2, 0, 4});
  CHECK(smallest(scores, 7) == Indices{2, 6, 7, 1, 3, 5, 0});
  CHECK(largest(scores, 0).empty());
  CHECK(smallest(std::span<const float>()).empty());
  CHECK(largest(std::array{INT64_MAX - 1, INT64_MAX}) == Indices{1});
}

}  // namespace
}  // namespace tenon::image
