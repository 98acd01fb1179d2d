// Between a pixel's levels and a tensor's elements.
#include <cmath>

#include "sdk/image/layout.hpp"
#include "sdk/image/pixels.hpp"
#include "sdk/image/resize.hpp"
#include "tenon/numeric.hpp"

namespace tenon::image {
namespace {

/// One channel of a tensor's picture.
struct Channel {
  DType dtype;
  void* data;      ///< Its first element.
  int64_t step;    ///< In elements, from one pixel to the next.
  int64_t colour;  ///< Its place in an RGBA pixel.
  double scale;
  double bias;
};

std::vector<double> per_channel(std::vector<double> numbers, double fallback, size_t channels,
                                const std::string& name) {
  if (numbers.size() <= 1) {
    numbers.assign(channels, numbers.empty() ? fallback : double{numbers.front()});
  }
  if (numbers.size() == 3 && channels == 4) {
    numbers.push_back(fallback);
  }
  if (numbers.size() != channels) {
    refuse("the " + name + " has " + std::to_string(numbers.size()) +
           " numbers, but the tensor has " + std::to_string(channels) +
           (channels == 1 ? " channel" : " channels"));
  }
  if (!std::all_of(numbers.begin(), numbers.end(), [](double x) { return std::isfinite(x); })) {
    refuse("the " + name + " must be finite");
  }
  return numbers;
}

std::vector<Channel> channels_of(const TensorView& tensor, const TensorPicture& where,
                                 const Conversion& conversion) {
  const DType dtype = tensor.dtype();
  if (bits_of(dtype) < (is_float(dtype) ? 16 : 8)) {
    refuse("a picture needs floats of 16 bits or more, or integers of 8 or more, not " +
           std::string(name_of(dtype)));
  }
  const auto scales =
      per_channel(conversion.scale, is_integer(dtype) ? 1 : 1.0 / 255, where.channels, "scale");
  const auto biases =
      per_channel(conversion.bias, dtype == DType::kInt8 ? -128 : 0, where.channels, "bias");
  const bool reversed = conversion.order == ChannelOrder::kBgr && where.channels > 1;

  std::vector<Channel> channels;
  channels.reserve(where.channels);
  for (int64_t index = 0; index < where.channels; ++index) {
    const size_t offset = byte_count(dtype, where.first + index * where.channel_step);
    channels.push_back({dtype, static_cast<std::byte*>(tensor.data()) + offset, where.pixel_step,
                        reversed && index != kAlpha ? 2 - index : index, scales[index],
                        biases[index]});
  }
  return channels;
}

/// The bits of a level's element. Integers round half to even, and saturate.
uint64_t element_for(double level, const Channel& channel) {
  const double value = level * channel.scale + channel.bias;
  if (is_float(channel.dtype)) {
    return encode_bits(channel.dtype, value);
  }
  const DTypeInfo& type = info_of(channel.dtype);
  const bool is_signed = type.category == Category::kSigned;
  const auto highest = static_cast<double>(~uint64_t{0} >> (64 - type.bits + (is_signed ? 1 : 0)));
  const double lowest = is_signed ? -highest - 1 : 0;
  return encode_bits(channel.dtype, std::clamp(std::nearbyint(value), lowest, highest));
}

/// `Bits` is the unsigned type of the elements' size.
template <class Bits>
void write_colour(std::span<const uint8_t> rgba, const Channel& channel) {
  std::array<Bits, 256> table{};
  for (int level = 0; level < 256; ++level) {
    table[level] = static_cast<Bits>(element_for(level, channel));
  }
  auto* target = static_cast<std::byte*>(channel.data);
  const size_t step = channel.step * sizeof(Bits);
  for (size_t at = channel.colour; at < rgba.size(); at += kRgbaBytes, target += step) {
    std::memcpy(target, &table[rgba[at]], sizeof(Bits));
  }
}

void write_channel(std::span<const uint8_t> rgba, const Channel& channel) {
  switch (bits_of(channel.dtype)) {
    case 8:
      return write_colour<uint8_t>(rgba, channel);
    case 16:
      return write_colour<uint16_t>(rgba, channel);
    case 32:
      return write_colour<uint32_t>(rgba, channel);
    default:
      return write_colour<uint64_t>(rgba, channel);
  }
}

void write_luma(std::span<const uint8_t> rgba, const Channel& channel) {
  for (int64_t pixel = 0; pixel < std::ssize(rgba) / kRgbaBytes; ++pixel) {
    const uint64_t element = element_for(luma_of(&rgba[pixel * kRgbaBytes]), channel);
    write_bits(channel.dtype, channel.data, pixel, element);
  }
}

/// Rounds half to even, and saturates. NaN is 0.
uint8_t level_for(double element, const Channel& channel) {
  const double level = (element - channel.bias) / channel.scale;
  return level > 0 ? static_cast<uint8_t>(std::lrint(std::min(level, 255.0))) : 0;
}

}  // namespace

Rectangle write(const Frame& frame, const TensorView& tensor, const Conversion& conversion,
                int64_t item) {
  const TensorPicture where = picture_in(tensor, conversion.layout, item);
  const std::vector<Channel> channels = channels_of(tensor, where, conversion);
  const auto [picture, placed] =
      render(frame, where.size, conversion.geometry, where.channels == kRgbaBytes);
  for (const Channel& channel : channels) {
    if (channels.size() == 1) {
      write_luma(picture.pixels, channel);
    } else {
      write_channel(picture.pixels, channel);
    }
  }
  return placed;
}

Picture read(const TensorView& tensor, const Conversion& conversion, int64_t item) {
  const TensorPicture where = picture_in(tensor, conversion.layout, item);
  const int64_t area = where.size.width * where.size.height;
  const Format colours = where.channels == 3 ? Format::kRgb : Format::kRgba;
  Picture picture{where.channels == 1 ? Format::kGrey : colours, where.size,
                  std::vector<uint8_t>(area * where.channels)};
  for (const Channel& channel : channels_of(tensor, where, conversion)) {
    if (channel.scale == 0) {
      refuse("a scale of 0 cannot be undone");
    }
    for (int64_t pixel = 0; pixel < area; ++pixel) {
      const auto element = read_element<double>(channel.dtype, channel.data, pixel * channel.step);
      picture.pixels[pixel * where.channels + channel.colour] = level_for(element, channel);
    }
  }
  return picture;
}

}  // namespace tenon::image
