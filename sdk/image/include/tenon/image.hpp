// Pictures as model inputs. Link Tenon::image. Every failure is a tenon::Error.
//
//   const image::Picture picture = image::decode(bytes);
//   const image::Layout layout = image::layout_of(model.inputs()[0].dims);
//   image::write(picture, session.input_view(0), layout, image::imagenet());
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tenon/common.hpp"

namespace tenon::image {

struct Size {
  int64_t width = 0;
  int64_t height = 0;
};

/// 8-bit RGB, row by row from the top.
struct Picture {
  static constexpr int64_t kChannels = 3;

  Size size;
  std::vector<uint8_t> pixels;
};

/// Whether the bytes begin as a PNG or JPEG file does.
bool is_picture(std::span<const std::byte> bytes);
/// Reads a PNG or JPEG file. Alpha is dropped, and colour profiles are not applied.
Picture decode(std::span<const std::byte> bytes);

enum class Layout { kChw, kHwc, kHw };
enum class ChannelOrder { kRgb, kBgr };

/// An element is `pixel * scale + bias`, where a pixel is 0 to 255.
struct Conversion {
  ChannelOrder order = ChannelOrder::kRgb;
  /// One number, or one for each of the tensor's channels. Left empty, the scale is 1/255 for
  /// floats and 1 for uint8, and the bias is 0.
  std::vector<double> scale;
  std::vector<double> bias;
  /// When set, the picture keeps its proportions, and this fraction of the largest central part
  /// that has the tensor's proportions is used. Otherwise the whole picture is stretched.
  std::optional<double> centre_crop;
  /// For a model that takes any size. By default it gets the picture's own.
  std::optional<Size> preferred_size;
};

/// torchvision's preparation for ImageNet classifiers.
Conversion imagenet(ChannelOrder order = ChannelOrder::kRgb);

/// Judges an input's layout by which axis has 1 or 3 channels. Sizes may be TENON_UNKNOWN.
Layout layout_of(std::span<const int64_t> declared);
/// Fills in an input's unknown sizes, for one picture.
std::vector<int64_t> dims_for(const Picture& picture, std::span<const int64_t> declared,
                              const Conversion& conversion = {});
/// Resizes the picture, with antialiasing, into a float32 or uint8 tensor of 1 or 3 channels.
void write(const Picture& picture, const TensorView& tensor, Layout layout,
           const Conversion& conversion = {});

}  // namespace tenon::image
