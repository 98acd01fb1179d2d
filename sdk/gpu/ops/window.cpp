#include "gpu/ops/window.hpp"

#include <algorithm>

namespace tenon::gpu {
namespace {

int64_t entry_or(Node node, const char* list, size_t index, int64_t absent) {
  const std::span<const int64_t> values = node.integers(list);
  return index < values.size() ? values[index] : absent;
}

}  // namespace

std::vector<WindowAxis> window_of(Node node, std::span<const int64_t> taps, size_t axes) {
  std::vector<WindowAxis> window(axes - taps.size());
  for (size_t index = 0; index < taps.size(); ++index) {
    window.push_back(
        {taps[index], entry_or(node, "strides", index, 1), entry_or(node, "dilations", index, 1)});
  }
  return window;
}

std::vector<WindowAxis> window_of(Node node, std::span<const int64_t> taps, size_t axes,
                                  std::span<const int64_t> input, std::span<const int64_t> output) {
  const std::string_view mode = node.text("auto_pad");
  const bool is_implied = mode.starts_with("SAME") || !node.integers("output_shape").empty();
  std::vector<WindowAxis> window = window_of(node, taps, axes);
  for (size_t index = 0; index < taps.size(); ++index) {
    WindowAxis& axis = window[axes - taps.size() + index];
    axis.input = input[2 + index];
    axis.output = output[2 + index];
    if (is_implied) {
      const auto [stops, covered] = node.is("ConvTranspose") ? std::pair(axis.input, axis.output)
                                                             : std::pair(axis.output, axis.input);
      const int64_t reach = (stops - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1 +
                            entry_or(node, "output_padding", index, 0);
      const int64_t excess = std::max<int64_t>(reach - covered, 0);
      axis.pad_begin = (excess + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
      axis.pad_end = excess - axis.pad_begin;
    } else if (mode != "VALID") {
      axis.pad_begin = entry_or(node, "pads", index, 0);
      axis.pad_end = entry_or(node, "pads", taps.size() + index, 0);
    }
  }
  return window;
}

}  // namespace tenon::gpu
