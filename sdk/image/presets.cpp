#include "sdk/image/pixels.hpp"

namespace tenon::image {
namespace {

/// An element is `(pixel / unit - mean) / deviation`.
struct Normalisation {
  double unit = 255;
  std::array<double, 3> mean{0, 0, 0};
  std::array<double, 3> deviation{1, 1, 1};
};

struct Preset {
  std::string_view name;
  int64_t side;
  Geometry geometry;
  Normalisation normalisation;
  ChannelOrder order = ChannelOrder::kRgb;
};

constexpr Normalisation kImageNet{255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
constexpr Normalisation kClip{
    255, {0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711}};
constexpr Normalisation kCaffe{1, {103.939, 116.779, 123.68}};

constexpr Preset kPresets[] = {
    {"imagenet", 224, {.fit = Fit::kCrop, .crop_fraction = 224.0 / 256}, kImageNet},
    {"imagenet-v2", 224, {.fit = Fit::kCrop, .crop_fraction = 224.0 / 232}, kImageNet},
    {"clip", 224, {.fit = Fit::kCrop, .filter = Filter::kBicubic}, kClip},
    {"caffe", 224, {.fit = Fit::kCrop, .crop_fraction = 224.0 / 256}, kCaffe, ChannelOrder::kBgr},
    {"yolo", 640, {.fit = Fit::kPad, .background = {114, 114, 114, 255}}, {}},
};

Conversion conversion_of(const Preset& preset) {
  Conversion conversion{.order = preset.order,
                        .geometry = preset.geometry,
                        .preferred_size = Size{preset.side, preset.side}};
  const auto& [unit, mean, deviation] = preset.normalisation;
  for (size_t channel = 0; channel < mean.size(); ++channel) {
    conversion.scale.push_back(1 / (unit * deviation[channel]));
    conversion.bias.push_back(-mean[channel] / deviation[channel]);
  }
  return conversion;
}

}  // namespace

Conversion preset(std::string_view name) {
  std::string known;
  for (const Preset& candidate : kPresets) {
    if (candidate.name == name) {
      return conversion_of(candidate);
    }
    known.append(known.empty() ? "" : ", ").append(candidate.name);
  }
  refuse("there is no preset '" + std::string(name) + "'; the presets are " + known);
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const Preset& candidate : kPresets) {
    names.emplace_back(candidate.name);
  }
  return names;
}

}  // namespace tenon::image
