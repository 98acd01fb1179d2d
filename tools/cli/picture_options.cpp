#include "tools/cli/picture_options.hpp"

#include <algorithm>
#include <cmath>

#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

using Text = const std::string&;

std::optional<double> parse_quotient(std::string_view text) {
  const size_t slash = text.find('/');
  const auto above = parse_number(text.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1.0 : parse_number(text.substr(slash + 1));
  if (!above || !below || !std::isfinite(*above / *below)) {
    return std::nullopt;
  }
  return *above / *below;
}

/// Empty if any part is not a whole number.
std::vector<int64_t> whole_numbers(Text text, char separator) {
  std::vector<int64_t> numbers;
  for (Text part : split(text, separator)) {
    const std::optional<int64_t> number = parse_integer(part);
    if (!number) {
      return {};
    }
    numbers.push_back(*number);
  }
  return numbers;
}

/// `names` are in the order of the enumerators.
template <class Enum>
Enum one_of(Text text, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) {
    bad_input("must be {}", join(names, " or "));
  }
  return static_cast<Enum>(found - names.begin());
}

std::vector<double> channel_numbers(Text text) {
  std::vector<double> numbers = parse_numbers(text);
  if (numbers.size() != 1 && numbers.size() != 3 && numbers.size() != 4) {
    bad_input("needs one number, or three or four between commas");
  }
  return numbers;
}

image::Rectangle rectangle_from(Text text) {
  const std::vector<int64_t> numbers = whole_numbers(text, ',');
  if (numbers.size() != 4 || numbers[2] < 1 || numbers[3] < 1) {
    bad_input("needs LEFT,TOP,WIDTH,HEIGHT in whole pixels");
  }
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

void store_preset(PictureSettings& settings, Text text) {
  one_of<size_t>(text, image::preset_names());
  settings.conversion = image::preset(text);
  if (!is_float(settings.dtype)) {  // such a model normalises its input itself
    settings.conversion.scale.clear();
    settings.conversion.bias.clear();
  }
}

void store_channels(PictureSettings& settings, Text text) {
  image::Conversion& conversion = settings.conversion;
  const auto order = one_of<image::ChannelOrder>(text, {"rgb", "bgr"});
  if (order != conversion.order) {  // a preset's numbers follow their colours
    std::reverse(conversion.scale.begin(), conversion.scale.end());
    std::reverse(conversion.bias.begin(), conversion.bias.end());
  }
  conversion.order = order;
}

void store_deviation(PictureSettings& settings, Text text) {
  settings.deviation = channel_numbers(text);
  if (std::count(settings.deviation.begin(), settings.deviation.end(), 0.0) > 0) {
    bad_input("needs numbers other than 0");
  }
}

void store_size(PictureSettings& settings, Text text) {
  const std::vector<int64_t> sides = whole_numbers(text, 'x');
  if (sides.empty() || sides.size() > 2 || std::min(sides.front(), sides.back()) < 1) {
    bad_input("needs WIDTHxHEIGHT, such as 640x480, or one number for a square");
  }
  settings.conversion.preferred_size = {sides.front(), sides.back()};
}

void store_crop(PictureSettings& settings, Text text) {
  const std::optional<double> fraction = parse_quotient(text);
  if (!fraction || *fraction < 0.01 || *fraction > 1) {
    bad_input("needs a fraction from 0.01 to 1, such as 224/256");
  }
  settings.conversion.geometry.fit = image::Fit::kCrop;
  settings.conversion.geometry.crop_fraction = *fraction;
}

void store_background(PictureSettings& settings, Text text) {
  std::vector<int64_t> levels = whole_numbers(text, ',');
  if (levels.size() == 1) {
    levels = std::vector(3, levels.front());
  }
  if (levels.size() == 3) {
    levels.push_back(255);
  }
  const auto is_level = [](int64_t level) { return level >= 0 && level <= 255; };
  if (levels.size() != 4 || !std::all_of(levels.begin(), levels.end(), is_level)) {
    bad_input("needs a grey, R,G,B or R,G,B,A, each from 0 to 255");
  }
  std::copy(levels.begin(), levels.end(), settings.conversion.geometry.background.begin());
}

void store_pixel_limit(PictureSettings& settings, Text text) {
  settings.pixel_limit = parse_integer(text).value_or(0);
  if (settings.pixel_limit < 1) {
    bad_input("needs a whole number that is 1 or more");
  }
}

/// They are applied in this order, whatever the command line's, so that each overrides a preset.
constexpr PictureOption kPictureOptions[] = {
    {"--preprocess", "NAME", "imagenet, imagenet-v2, clip, caffe or yolo", store_preset},
    {"--channels", "rgb|bgr", "The model's channel order (default: rgb)", store_channels},
    {"--layout", "chw|hwc|hw", "The input's axes (default: judged by its shape)",
     [](PictureSettings& to, Text text) {
       to.conversion.layout = one_of<image::Layout>(text, {"chw", "hwc", "hw"});
     }},
    {"--scale", "S|S,S,S", "Multiplies each pixel (default for floats: 1/255)",
     [](PictureSettings& to, Text text) { to.conversion.scale = channel_numbers(text); }},
    {"--bias", "B|B,B,B", "Is added after --scale (default: 0)",
     [](PictureSettings& to, Text text) { to.conversion.bias = channel_numbers(text); }},
    {"--mean", "M|M,M,M", "Instead of those two: (pixel / 255 - mean) / std",
     [](PictureSettings& to, Text text) { to.mean = channel_numbers(text); }},
    {"--std", "D|D,D,D", "Goes with --mean (default: 1)", store_deviation},
    {"--size", "WxH", "For an input of any size (default: the picture's)", store_size},
    {"--crop", "F", "As --fit crop, keeping this fraction", store_crop},
    {"--fit", "stretch|crop|pad", "When the proportions differ (default: stretch)",
     [](PictureSettings& to, Text text) {
       to.conversion.geometry.fit = one_of<image::Fit>(text, {"stretch", "crop", "pad"});
     }},
    {"--filter", "NAME", "nearest, bilinear (default) or bicubic",
     [](PictureSettings& to, Text text) {
       to.conversion.geometry.filter =
           one_of<image::Filter>(text, {"nearest", "bilinear", "bicubic"});
     }},
    {"--source", "L,T,W,H", "The part of the picture to use",
     [](PictureSettings& to, Text text) { to.conversion.geometry.source = rectangle_from(text); }},
    {"--destination", "L,T,W,H", "The part of the input that it goes to",
     [](PictureSettings& to, Text text) {
       to.conversion.geometry.destination = rectangle_from(text);
     }},
    {"--background", "R,G,B", "Where the picture does not reach (default: 0)", store_background},
    {"--max-pixels", "N", "Refuse larger pictures (default: 268435456)", store_pixel_limit},
};

void normalise(PictureSettings& settings) {
  std::vector<double> mean = settings.mean.empty() ? std::vector{0.0} : settings.mean;
  std::vector<double> deviation =
      settings.deviation.empty() ? std::vector{1.0} : settings.deviation;
  const size_t count = std::max(mean.size(), deviation.size());
  for (std::vector<double>* numbers : {&mean, &deviation}) {
    if (numbers->size() != 1 && numbers->size() != count) {
      bad_input("--mean has {} numbers, but --std has {}", mean.size(), deviation.size());
    }
    numbers->resize(count, double{numbers->front()});
  }
  settings.conversion.scale.resize(count);
  settings.conversion.bias.resize(count);
  for (size_t channel = 0; channel < count; ++channel) {
    settings.conversion.scale[channel] = 1 / (255 * deviation[channel]);
    settings.conversion.bias[channel] = -mean[channel] / deviation[channel];
  }
}

}  // namespace

std::vector<double> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (Text part : split(text, ',')) {
    const std::optional<double> number = parse_quotient(part);
    if (!number) {
      return {};
    }
    numbers.push_back(*number);
  }
  return numbers;
}

void PictureOption::apply(PictureSettings& settings, const std::string& text) const {
  try {
    store(settings, text);
  } catch (const Error& error) {
    bad_input("{} {}, not '{}'", name, error.what(), text);
  }
}

std::span<const PictureOption> picture_options() {
  return kPictureOptions;
}

PictureSettings picture_settings(const std::map<std::string, std::string>& given, DType dtype) {
  PictureSettings settings{.dtype = dtype};
  for (const PictureOption& option : kPictureOptions) {
    if (const auto value = given.find(option.name); value != given.end()) {
      option.apply(settings, value->second);
    }
  }
  if (given.contains("--crop") && settings.conversion.geometry.fit != image::Fit::kCrop) {
    bad_input("--crop does not go with --fit {}", given.at("--fit"));
  }
  if (given.contains("--mean") || given.contains("--std")) {
    if (given.contains("--scale") || given.contains("--bias")) {
      bad_input("--mean and --std take the place of --scale and --bias; choose one pair");
    }
    normalise(settings);
  }
  return settings;
}

}  // namespace tenon::cli
