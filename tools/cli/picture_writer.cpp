#include "tools/cli/picture_writer.hpp"

#include <cmath>
#include <limits>

#include "tools/cli/elements.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/picture_options.hpp"

namespace tenon::cli {
namespace {

/// The elements that become black and white.
struct ShownRange {
  double black;
  double white;
};

ShownRange finite_range_of(const TensorView& tensor) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  ShownRange range{kInfinity, -kInfinity};
  const int64_t count = tensor.size();
  for (int64_t index = 0; index < count; ++index) {
    if (const double element = element_at(tensor, index); std::isfinite(element)) {
      range = {std::min(range.black, element), std::max(range.white, element)};
    }
  }
  return range.black < range.white ? range : ShownRange{0, 1};
}

ShownRange stated_range(const std::string& text) {
  const std::vector<double> ends = parse_numbers(text);
  if (ends.size() != 2 || ends[0] == ends[1]) {
    bad_input("--output-range must be auto, input, or two different numbers such as -1,1, not '{}'",
              text);
  }
  return {ends[0], ends[1]};
}

/// A shape of two or three axes that has no channel axis is a mask, or a batch of them.
std::optional<image::Layout> output_layout(std::span<const int64_t> dims) {
  try {
    return image::layout_of(dims);
  } catch (const Error&) {
    return dims.size() == 2 || dims.size() == 3 ? std::optional(image::Layout::kHw) : std::nullopt;
  }
}

/// 0 if a side is a single pixel, as it is in a row of scores.
int64_t picture_count(std::span<const int64_t> dims, image::Layout layout) {
  const size_t axes = layout == image::Layout::kHw ? 2 : 3;
  const size_t height = dims.size() - (layout == image::Layout::kHwc ? 3 : 2);
  return dims[height] > 1 && dims[height + 1] > 1 ? element_count(dims.first(dims.size() - axes))
                                                  : 0;
}

}  // namespace

PictureWriter::PictureWriter(const Arguments& arguments)
    : is_png_(arguments.run.output_format == "png"),
      range_(arguments.run.output_range.value_or("")),
      input_options_(arguments.inputs.picture_options) {
  if (arguments.run.output_range && range_ != "auto" && range_ != "input") {
    stated_range(range_);
  }
}

std::vector<std::string> PictureWriter::write(const TensorView& tensor,
                                              const std::string& stem) const {
  const image::Conversion input = picture_settings(input_options_, tensor.dtype()).conversion;
  image::Conversion conversion{.layout = output_layout(tensor.dims()), .order = input.order};
  if (!conversion.layout) {
    return {};
  }
  if (range_ == "input") {
    conversion.scale = input.scale;
    conversion.bias = input.bias;
  } else if (!range_.empty()) {
    const auto [black, white] = range_ == "auto" ? finite_range_of(tensor) : stated_range(range_);
    conversion.scale = {(white - black) / 255};
    conversion.bias = {black};
  }

  std::vector<std::string> paths(picture_count(tensor.dims(), *conversion.layout));
  for (size_t item = 0; item < paths.size(); ++item) {
    const image::Picture picture = image::read(tensor, conversion, static_cast<int64_t>(item));
    const auto bytes = is_png_ ? image::encode_png(picture) : image::encode_jpeg(picture);
    paths[item] = fmt::format("{}{}.{}", stem, paths.size() > 1 ? fmt::format("_{}", item) : "",
                              is_png_ ? "png" : "jpg");
    replace_file(paths[item], {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return paths;
}

}  // namespace tenon::cli
