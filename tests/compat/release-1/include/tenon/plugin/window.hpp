// How the window of a convolution or a pool slides over its input.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "tenon/plugin/graph.hpp"

namespace tenon::plugin {

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  int64_t extent() const { return (taps - 1) * dilation + 1; }
  /// The input position of an output's first tap.
  int64_t start(int64_t position) const { return position * stride - pad_begin; }

  // The taps of an output that fall inside the input.

  int64_t first_tap(int64_t position) const { return taps_before(-start(position)); }
  int64_t end_tap(int64_t position) const { return taps_before(input - start(position)); }

  int64_t taps_before(int64_t distance) const {
    return std::clamp<int64_t>(dilation == 1 ? distance : (distance + dilation - 1) / dilation, 0,
                               taps);
  }
};

namespace detail {

inline int64_t entry_or(Node node, const char* list, size_t index, int64_t absent) {
  const std::span<const int64_t> values = node.integers(list);
  return index < values.size() ? values[index] : absent;
}

}  // namespace detail

/// `axes` entries, outermost first: idle ones, then one for each of `taps`. For compile, when the
/// sizes and the padding are not known.
inline std::vector<WindowAxis> window_of(Node node, std::span<const int64_t> taps, size_t axes) {
  std::vector<WindowAxis> window(axes);
  for (size_t index = 0; index < taps.size(); ++index) {
    window[axes - taps.size() + index] = {
        .taps = taps[index],
        .stride = detail::entry_or(node, "strides", index, 1),
        .dilation = detail::entry_or(node, "dilations", index, 1)};
  }
  return window;
}

/// The same at bind, given the dims of the node's input and output. It resolves auto_pad, and for
/// ConvTranspose, whose padding crops the output, output_shape too.
inline std::vector<WindowAxis> window_of(Node node, std::span<const int64_t> taps, size_t axes,
                                         std::span<const int64_t> input,
                                         std::span<const int64_t> output) {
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
      const int64_t reach = (stops - 1) * axis.stride + axis.extent() +
                            detail::entry_or(node, "output_padding", index, 0);
      const int64_t excess = std::max<int64_t>(reach - covered, 0);
      axis.pad_begin = (excess + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
      axis.pad_end = excess - axis.pad_begin;
    } else if (mode != "VALID") {
      axis.pad_begin = detail::entry_or(node, "pads", index, 0);
      axis.pad_end = detail::entry_or(node, "pads", taps.size() + index, 0);
    }
  }
  return window;
}

}  // namespace tenon::plugin
