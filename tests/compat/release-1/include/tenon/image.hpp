// Pictures as a model's inputs and outputs. Link Tenon::image.
//
//   const image::Picture photo = image::load(runtime, "https://example.com/cat.jpg");
//   image::write(photo, session.input_view(0), image::preset("imagenet"));
//   session.run();
//   const std::vector<std::byte> png = image::encode_png(image::read(session.output_view(0)));
//
// Every failure but std::bad_alloc is a tenon::Error. Any number of threads may call at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/files.hpp"

namespace tenon::image {

// ---- Pixels ----

struct Size {
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const Size&) const = default;
};

struct Rectangle {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const Rectangle&) const = default;
};

/// Each sample is a byte, and names give their order in memory. Alpha is not premultiplied.
enum class Format {
  kGrey,
  kRgb,
  kBgr,
  kRgba,
  kBgra,
  kNv12,  ///< A plane of Y, and one with a U and a V for each 2x2 pixels.
  kI420,  ///< Planes of Y, U and V, the last two with a sample for each 2x2 pixels.
  kYuyv,  ///< One plane, with Y, U, Y, V for each 2x1 pixels.
};

enum class YuvMatrix { kBt601, kBt709, kBt2020 };
/// In the limited range, black is a Y of 16 and white is 235.
enum class YuvRange { kLimited, kFull };

struct Plane {
  /// The top row. After the first plane, null means that it follows the plane before it.
  const void* data = nullptr;
  /// Bytes from a row to the one below it, which may be negative. For the first plane 0 means no
  /// gap between rows, and for the others, the stride that goes with the first plane's.
  int64_t stride = 0;
};

/// Pixels that somebody else owns, such as a camera or a window.
struct Frame {
  Format format = Format::kRgb;
  Size size;
  std::array<Plane, 3> planes;
  YuvMatrix matrix = YuvMatrix::kBt601;
  YuvRange range = YuvRange::kLimited;
};

/// Pixels of its own, from the top row down with no gaps. The format is not a YUV one.
struct Picture {
  Format format = Format::kRgb;
  Size size;
  std::vector<uint8_t> pixels;

  operator Frame() const;
};

// ---- Files ----

inline constexpr int64_t kDefaultPixelLimit = int64_t{1} << 28;

/// Whether the bytes begin as a picture file does. Of such files, `decode` refuses by name those
/// that are neither PNG nor JPEG.
bool is_picture(std::span<const std::byte> bytes);
/// Gives grey, RGB or RGBA, turned upright as its EXIF data says. Colour profiles are not applied.
Picture decode(std::span<const std::byte> bytes, int64_t pixel_limit = kDefaultPixelLimit);
/// Decodes what tenon::fetch gives for a path or a URL.
Picture load(const Runtime& runtime, const std::string& location, const Options& options = {},
             int64_t pixel_limit = kDefaultPixelLimit);

std::vector<std::byte> encode_png(const Frame& frame);
/// `quality` is 1 to 100. Alpha is dropped.
std::vector<std::byte> encode_jpeg(const Frame& frame, int quality = 95);

// ---- Resizing ----

/// All but kNearest widen when they shrink a picture, so that every pixel counts.
enum class Filter { kNearest, kBilinear, kBicubic };

/// What happens when the source and the destination differ in their proportions.
enum class Fit {
  kStretch,
  kCrop,  ///< The source covers the destination, and its centre is kept.
  kPad,   ///< The whole source is centred in the destination.
};

struct Geometry {
  /// The part of the picture to use; by default all of it. It may overhang the picture.
  std::optional<Rectangle> source;
  /// The part of the result that it goes to; by default all of it. It may overhang the result.
  std::optional<Rectangle> destination;
  Fit fit = Fit::kStretch;
  /// With Fit::kCrop, the fraction that is kept of the side that would otherwise just fit.
  double crop_fraction = 1;
  Filter filter = Filter::kBilinear;
  /// R, G, B and A of whatever the picture does not cover.
  std::array<uint8_t, 4> background{};
};

/// Gives grey for grey, RGBA for formats with alpha, and RGB for the others.
Picture resize(const Frame& frame, Size size, const Geometry& geometry = {});

// ---- Tensors ----

/// The last axes of a tensor. Any axes before them count pictures.
enum class Layout { kChw, kHwc, kHw };
/// Alpha is last in both.
enum class ChannelOrder { kRgb, kBgr };

/// A tensor has 1 channel (BT.709 grey), 3, or 4 with alpha. Each of its elements is
/// `pixel * scale + bias`, for a pixel of 0 to 255.
struct Conversion {
  /// By default, what `layout_of` gives.
  std::optional<Layout> layout;
  ChannelOrder order = ChannelOrder::kRgb;
  /// One number, or one for each channel in the tensor's order, where alpha's may be left out.
  /// The scale defaults to 1/255, or 1 for integers, and the bias to 0, or -128 for int8.
  std::vector<double> scale;
  std::vector<double> bias;
  Geometry geometry;
  /// What `dims_for` gives a model that takes any size.
  std::optional<Size> preferred_size;
};

/// How a family of models with float inputs was trained to see pictures.
Conversion preset(std::string_view name);
std::vector<std::string> preset_names();

/// Judges a layout by which axis has 3, 1 or 4 channels. Sizes may be TENON_UNKNOWN.
Layout layout_of(std::span<const int64_t> dims);
/// Fills in an input's unknown sizes, for one picture of this size.
std::vector<int64_t> dims_for(Size picture, std::span<const int64_t> declared,
                              const Conversion& conversion = {});

/// Fills one item of a host tensor's batch. Returns where the whole source rectangle lies in the
/// tensor, overhang included, for mapping a model's boxes and masks back to the picture.
Rectangle write(const Frame& frame, const TensorView& tensor, const Conversion& conversion = {},
                int64_t item = 0);
/// The inverse: gives grey, RGB or RGBA at the tensor's own size, so the geometry plays no part.
Picture read(const TensorView& tensor, const Conversion& conversion = {}, int64_t item = 0);

}  // namespace tenon::image
