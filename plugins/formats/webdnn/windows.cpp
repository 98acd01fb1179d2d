// The kernels that work on images: convolution, pooling and response normalisation.
#include <limits>

#include "step.hpp"

namespace tenon::webdnn {
namespace {

constexpr size_t kSpatialAxes = 2;
constexpr int64_t kLargestWindow = 1 << 20;

int64_t window_number(const Field& field, int64_t least) {
  if (field.integer() < least || field.integer() > kLargestWindow) {
    field.reject(fmt::format("from {} to {}", least, kLargestWindow));
  }
  return field.integer();
}

Ints window_pair(const Field& list, int64_t least) {
  const std::vector<Field> items = list.items();
  if (items.size() != kSpatialAxes) {
    list.reject("a height and a width");
  }
  return {window_number(items[0], least), window_number(items[1], least)};
}

/// As NCHW, from strides that are listed as NHWC.
Layout image_layout(const KernelCall& call, const char* count, const char* channels,
                    const char* spatial, const char* strides) {
  const Sizes plane = read_sizes(call.options()[spatial], 1, kSpatialAxes);
  const Sizes extents{call.extent(count), plane[0], plane[1], call.extent(channels)};
  return permuted(layout_of(extents, read_sizes(call.options()[strides], 0, 4)), {0, 3, 1, 2});
}

Layout result_layout(const KernelCall& call) {
  return image_layout(call, "n", "out_size", "out_spatial", "strides_y");
}

struct Window {
  Window(const KernelCall& call, Ints dilation_rates)
      : shape(window_pair(call.options()["ksize"], 1)),
        strides(window_pair(call.options()["stride"], 1)),
        dilations(std::move(dilation_rates)),
        pads(window_pair(call.options()["padding"], 0)) {
    const Sizes from = read_sizes(call.options()["in_spatial"], 1, kSpatialAxes);
    const Sizes to = read_sizes(call.options()["out_spatial"], 1, kSpatialAxes);
    for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
      const std::optional<int64_t> pad = end_pad(axis, from[axis], to[axis]);
      if (!pad) {
        call.options()["out_spatial"].reject("the size that the window gives");
      }
      pads.push_back(*pad);
    }
  }

  /// Only the result's size tells whether the last window may overhang the padding.
  std::optional<int64_t> end_pad(size_t axis, const Size& from, const Size& to) const {
    const Size slack = from + pads[axis] - ((shape[axis] - 1) * dilations[axis] + 1);
    for (const int64_t pad : {pads[axis], pads[axis] + strides[axis] - 1}) {
      if (floor_quotient(slack + pad, strides[axis]) + 1 == to) {
        const Size needed = (to - 1) * strides[axis] - slack;
        return std::max(pads[axis], needed.constant().value_or(pad));
      }
    }
    return std::nullopt;
  }

  /// Whether a window may lie wholly in the padding, where ONNX leaves its result undefined.
  bool may_be_empty() const {
    return std::max(pads[0], pads[2]) >= shape[0] || std::max(pads[1], pads[3]) >= shape[1];
  }

  tenon_id padded(Emitter& graph, tenon_id x, float value) const {
    const Ints all{0, 0, pads[0], pads[1], 0, 0, pads[2], pads[3]};
    return graph.node("Pad", {x, graph.integers(all), graph.scalar(value)});
  }

  Attributes without_pads() const { return {{"kernel_shape", shape}, {"strides", strides}}; }

  Attributes attributes(Attribute extra) const {
    return {{"kernel_shape", shape}, {"strides", strides}, {"pads", pads}, std::move(extra)};
  }

  Ints shape;
  Ints strides;
  Ints dilations;
  Ints pads;  // top, left, bottom, right
};

Step pooling_step(const KernelCall& call) {
  return call.step({image_layout(call, "n", "out_size", "in_spatial", "strides_x")},
                   {result_layout(call)});
}

/// WebDNN adds a little to the count of the taps inside, so that an empty window gives 0.
tenon_id average_with_empty_windows(Emitter& graph, const Window& window, tenon_id x,
                                    const Layout& layout) {
  const auto average = [&](tenon_id image) {
    return graph.node("AveragePool", {window.padded(graph, image, 0)}, window.without_pads());
  };
  const tenon_id plane = graph.sizes({1, 1, layout[2].extent, layout[3].extent});
  const tenon_id inside = average(graph.node("Expand", {graph.scalar(1), plane}));
  const float little = 1e-8F / static_cast<float>(window.shape[0] * window.shape[1]);
  return graph.node("Div", {average(x), graph.node("Add", {inside, graph.scalar(little)})});
}

}  // namespace

Step read_convolution(const KernelCall& call) {
  const Window window(call, window_pair(call.options()["dilation_rate"], 1));
  Step step = call.step({image_layout(call, "n", "in_size", "in_spatial", "strides_x"),
                         image_layout(call, "out_size", "in_size", "ksize", "strides_w")},
                        {result_layout(call)});
  step.emit = [window](Emitter& graph, const Step&, const Ids& inputs) {
    return Ids{graph.node("Conv", inputs, window.attributes({"dilations", window.dilations}))};
  };
  return step;
}

Step read_max_pooling(const KernelCall& call) {
  Step step = pooling_step(call);
  step.emit = [window = Window(call, {1, 1})](Emitter& graph, const Step&, const Ids& inputs) {
    if (window.may_be_empty()) {
      const tenon_id x = window.padded(graph, inputs[0], -std::numeric_limits<float>::infinity());
      return Ids{graph.node("MaxPool", {x}, window.without_pads())};
    }
    return Ids{graph.node("MaxPool", inputs, window.attributes({"ceil_mode", 0}))};
  };
  return step;
}

Step read_average_pooling(const KernelCall& call) {
  const Window window(call, {1, 1});
  const bool counts_padding = !call.options()["divide_without_padding"].flag();
  Step step = pooling_step(call);
  step.emit = [=](Emitter& graph, const Step& self, const Ids& inputs) {
    if (window.may_be_empty() && !counts_padding) {
      return Ids{average_with_empty_windows(graph, window, inputs[0], self.inputs[0].layout)};
    }
    return Ids{graph.node("AveragePool", inputs,
                          window.attributes({"count_include_pad", counts_padding ? 1 : 0}))};
  };
  return step;
}

Step read_response_normalization(const KernelCall& call) {
  const Field& options = call.options();
  const int64_t size = 2 * window_number(options["p_half_n"], 0) + 1;
  // ONNX divides alpha by the size, and WebDNN does not.
  const Attributes attributes{{"size", size},
                              {"alpha", options["p_alpha"].real() * static_cast<float>(size)},
                              {"beta", -options["p_minus_beta"].real()},
                              {"bias", options["p_k"].real()}};
  Step step = call.step({image_layout(call, "n", "out_size", "out_spatial", "strides_x")},
                        {result_layout(call)});
  step.emit = [attributes](Emitter& graph, const Step&, const Ids& inputs) {
    return Ids{graph.node("LRN", inputs, attributes)};
  };
  return step;
}

}  // namespace tenon::webdnn
