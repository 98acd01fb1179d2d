// The options that say how a picture becomes an input.
#pragma once

#include <map>
#include <span>
#include <string>

#include "tenon/image.hpp"

namespace tenon::cli {

struct PictureSettings {
  DType dtype = DType::kFloat32;
  image::Conversion conversion;
  int64_t pixel_limit = image::kDefaultPixelLimit;
  /// Become the conversion's scale and bias.
  std::vector<double> mean;
  std::vector<double> deviation;
};

struct PictureOption {
  const char* name;
  const char* value_name;
  const char* help;
  void (*store)(PictureSettings& settings, const std::string& text);

  /// Refuses a bad value, with the option's name.
  void apply(PictureSettings& settings, const std::string& text) const;
};

std::span<const PictureOption> picture_options();

/// For a tensor of this type. `given` has the value of each option by its name.
PictureSettings picture_settings(const std::map<std::string, std::string>& given, DType dtype);

/// Numbers between commas, each perhaps a quotient such as 1/255. Empty if any is not a number.
std::vector<double> parse_numbers(std::string_view text);

}  // namespace tenon::cli
