#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "sdk/image/resize.hpp"
#include "tenon/image.hpp"

namespace tenon::image {
namespace {

constexpr std::array<double, 3> kBt709Luma{0.2126, 0.7152, 0.0722};

[[noreturn]] void refuse(const std::string& message) {
  throw Error(TENON_ERROR_INVALID_ARGUMENT, message);
}

/// Where a layout keeps each size, counted from the last axis, which is 1.
struct Axes {
  size_t count;
  size_t channel;  ///< 0 when there is none.
  size_t height;
  size_t width;
};

Axes axes_of(Layout layout) {
  if (layout == Layout::kHw) {
    return {.count = 2, .channel = 0, .height = 2, .width = 1};
  }
  if (layout == Layout::kHwc) {
    return {.count = 3, .channel = 1, .height = 3, .width = 2};
  }
  return {.count = 3, .channel = 3, .height = 2, .width = 1};
}

int64_t channels_in(std::span<const int64_t> dims, const Axes& axes) {
  return axes.channel == 0 ? 1 : dims[dims.size() - axes.channel];
}

/// Whether a tensor of this shape can be exactly one picture.
bool fits(std::span<const int64_t> dims, Layout layout) {
  const Axes axes = axes_of(layout);
  if (dims.size() < axes.count) {
    return false;
  }
  const auto one_or_open = [](int64_t size) { return size == 1 || size == TENON_UNKNOWN; };
  const int64_t channels = channels_in(dims, axes);
  return (channels == 3 || one_or_open(channels)) &&
         std::all_of(dims.begin(), dims.end() - static_cast<ptrdiff_t>(axes.count), one_or_open);
}

std::vector<double> per_channel(std::vector<double> numbers, double fallback, size_t channels,
                                const std::string& name) {
  if (numbers.size() <= 1) {
    numbers.assign(channels, numbers.empty() ? fallback : double{numbers.front()});
  }
  if (numbers.size() != channels) {
    refuse("the " + name + " has " + std::to_string(numbers.size()) +
           " numbers, but the input has " + (channels == 1 ? "1 channel" : "3 channels"));
  }
  return numbers;
}

Picture fitted(const Picture& picture, Size size, std::optional<double> centre_crop) {
  if (!centre_crop) {
    return resize(picture, size, {0, 0, size});
  }
  if (!(*centre_crop >= 0.01 && *centre_crop <= 1)) {
    refuse("the centre crop must be a fraction from 0.01 to 1");
  }
  const auto uncropped = [&](int64_t length) -> int64_t {
    return std::llround(static_cast<double>(length) / *centre_crop);
  };
  const auto [width, height] = picture.size;
  Size cover{uncropped(size.width), uncropped(size.height)};
  if (width * cover.height >= height * cover.width) {
    cover.width = cover.height * width / height;
  } else {
    cover.height = cover.width * height / width;
  }
  // Halves round to even, as they do in torchvision.
  const auto margin = [](int64_t spare) { return std::llrint(static_cast<double>(spare) / 2); };
  return resize(picture, cover,
                {margin(cover.width - size.width), margin(cover.height - size.height), size});
}

double level_of(const uint8_t* rgb, size_t channel, size_t channels, ChannelOrder order) {
  if (channels == 1) {
    return kBt709Luma[0] * rgb[0] + kBt709Luma[1] * rgb[1] + kBt709Luma[2] * rgb[2];
  }
  return rgb[order == ChannelOrder::kRgb ? channel : 2 - channel];
}

}  // namespace

Conversion imagenet(ChannelOrder order) {
  constexpr std::array<double, 3> kMean{0.485, 0.456, 0.406};
  constexpr std::array<double, 3> kDeviation{0.229, 0.224, 0.225};
  Conversion conversion{order, {}, {}, 224.0 / 256.0, Size{224, 224}};
  for (size_t channel = 0; channel < 3; ++channel) {
    const size_t colour = order == ChannelOrder::kRgb ? channel : 2 - channel;
    conversion.scale.push_back(1 / (255 * kDeviation[colour]));
    conversion.bias.push_back(-kMean[colour] / kDeviation[colour]);
  }
  return conversion;
}

Layout layout_of(std::span<const int64_t> declared) {
  // A stated channel count is better evidence than an open size, and 3 better than 1.
  for (const int64_t channels : std::array<int64_t, 2>{3, 1}) {
    for (const Layout layout : {Layout::kChw, Layout::kHwc}) {
      if (fits(declared, layout) && channels_in(declared, axes_of(layout)) == channels) {
        return layout;
      }
    }
  }
  if (declared.size() == 3 && fits(declared, Layout::kHw) && declared[1] > 0 && declared[2] > 0) {
    return Layout::kHw;
  }
  for (const Layout layout : {Layout::kChw, Layout::kHwc}) {
    if (declared.size() >= 4 && fits(declared, layout) &&
        declared[declared.size() - 3] == TENON_UNKNOWN) {
      return layout;
    }
  }
  refuse("a picture needs a shape such as [1,C,H,W] or [1,H,W,C], with 1 or 3 channels");
}

std::vector<int64_t> dims_for(const Picture& picture, std::span<const int64_t> declared,
                              const Conversion& conversion) {
  const Axes axes = axes_of(layout_of(declared));
  const Size size = conversion.preferred_size.value_or(picture.size);
  std::vector<int64_t> dims(declared.begin(), declared.end());
  const auto settle = [&](size_t axis, int64_t length) {
    if (axis != 0 && dims[dims.size() - axis] == TENON_UNKNOWN) {
      dims[dims.size() - axis] = length;
    }
  };
  settle(axes.channel, Picture::kChannels);
  settle(axes.height, size.height);
  settle(axes.width, size.width);
  std::replace(dims.begin(), dims.end(), int64_t{TENON_UNKNOWN}, int64_t{1});
  return dims;
}

void write(const Picture& picture, const TensorView& tensor, Layout layout,
           const Conversion& conversion) {
  const bool is_uint8 = tensor.dtype() == DType::kUint8;
  if (!is_uint8 && tensor.dtype() != DType::kFloat32) {
    refuse("a picture becomes float32 or uint8, not " + std::string(name_of(tensor.dtype())));
  }
  if (!fits(tensor.dims(), layout) || tensor.size() <= 0 || tensor.data() == nullptr) {
    refuse("the tensor is not one picture of 1 or 3 channels in host memory");
  }
  if (picture.pixels.empty() ||
      std::ssize(picture.pixels) != picture.size.width * picture.size.height * Picture::kChannels) {
    refuse("the picture's pixels do not match its size");
  }
  const Axes axes = axes_of(layout);
  const std::span<const int64_t> dims = tensor.dims();
  const auto channels = static_cast<size_t>(channels_in(dims, axes));
  const auto scale = per_channel(conversion.scale, is_uint8 ? 1 : 1.0 / 255, channels, "scale");
  const auto bias = per_channel(conversion.bias, 0, channels, "bias");
  const Size size{dims[dims.size() - axes.width], dims[dims.size() - axes.height]};
  const Picture source = fitted(picture, size, conversion.centre_crop);

  const auto area = static_cast<size_t>(size.width * size.height);
  for (size_t pixel = 0; pixel < area; ++pixel) {
    const uint8_t* rgb = &source.pixels[pixel * Picture::kChannels];
    for (size_t channel = 0; channel < channels; ++channel) {
      const double level = level_of(rgb, channel, channels, conversion.order);
      const double value = level * scale[channel] + bias[channel];
      const size_t at =
          layout == Layout::kHwc ? pixel * channels + channel : channel * area + pixel;
      if (is_uint8) {
        static_cast<uint8_t*>(tensor.data())[at] = std::lround(std::clamp(value, 0.0, 255.0));
      } else {
        static_cast<float*>(tensor.data())[at] = static_cast<float>(value);
      }
    }
  }
}

}  // namespace tenon::image
