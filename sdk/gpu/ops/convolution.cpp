// Conv and ConvTranspose over one or two spatial axes. Results have their channels last.
#include <algorithm>

#include "gpu/glsl.hpp"
#include "gpu/ops/arranged_weights.hpp"
#include "gpu/ops/product.hpp"
#include "gpu/ops/window.hpp"

namespace tenon::gpu {
namespace {

constexpr int kDepthwiseThreads = 128;
constexpr int64_t kMostDepthwiseTaps = 121;  // its loops are unrolled

/// What the weights and attributes fix. A convolution over one axis has a height of 1.
struct Filter {
  explicit Filter(Node node);

  int64_t taps() const { return y.taps * x.taps; }
  std::vector<std::pair<std::string, int64_t>> config() const {
    return {{"TAPS_Y", y.taps},     {"TAPS_X", x.taps},         {"STRIDE_Y", y.stride},
            {"STRIDE_X", x.stride}, {"DILATION_Y", y.dilation}, {"DILATION_X", x.dilation}};
  }

  int rank;
  bool transposed;
  int64_t groups;
  int64_t inputs;  // channels of one group
  int64_t outputs;
  WindowAxis y;
  WindowAxis x;
};

Filter::Filter(Node node)
    : rank(node.input(1).rank()),
      transposed(node.is("ConvTranspose")),
      groups(node.integer("group")),
      inputs(transposed ? node.input(1).dim(0) / groups : node.input(1).dim(1)),
      outputs(transposed ? node.input(1).dim(1) : node.input(1).dim(0) / groups) {
  const std::vector<WindowAxis> window = window_of(node, node.input(1).dims().subspan(2), 2);
  y = window[0];
  x = window[1];
}

std::vector<ParameterSpec> reach_parameters() {
  return {{"uint", "height"}, {"uint", "output_height"}, {"int", "pad_y"},
          {"uint", "width"},  {"uint", "output_width"},  {"int", "pad_x"}};
}

std::vector<Word> reach_words(Binder& binder, Node node) {
  std::vector<Word> words;
  for (const WindowAxis& axis : window_of(node, node.input(1).dims().subspan(2), 2,
                                          binder.dims(node.input(0)), binder.dims(node.output()))) {
    words.insert(words.end(), {axis.input, axis.output, axis.pad_begin});
  }
  return words;
}

/// The pixels of all images together; negative if unknown.
int64_t pixel_count(std::span<const int64_t> dims) {
  if (dims.empty()) {
    return -1;
  }
  Dims sizes(dims.begin(), dims.end());
  sizes[1] = 1;
  return known_product(sizes);
}

/// As [groups, taps, inputs, outputs].
ArrangedWeights arrange_filter(Compiler& compiler, Node node, const Filter& filter,
                               const Product::Form& form) {
  if (filter.transposed) {
    const Dims dims{filter.groups, filter.inputs, filter.outputs, filter.taps()};
    return {compiler, node.input(1), dims, {0, 3, 1, 2}, form};
  }
  const Dims dims{filter.groups, filter.outputs, filter.inputs, filter.taps()};
  return {compiler, node.input(1), dims, {0, 3, 2, 1}, form};
}

/// Whether the image is itself the matrix on the left.
bool is_pointwise(Node node, const Filter& filter) {
  const auto pads = node.integers("pads");
  return !filter.transposed && filter.groups == 1 && filter.taps() == 1 && filter.y.stride == 1 &&
         filter.x.stride == 1 && std::count(pads.begin(), pads.end(), 0) == std::ssize(pads);
}

LeftOperand window_rows(const Filter& filter) {
  LeftOperand left{filter.transposed ? "conv_transpose" : "conv", glsl("product_window"),
                   filter.inputs, reach_parameters(), filter.config()};
  left.parameters.insert(left.parameters.end(), {{"uint", "channels"}, {"int", "strides", 4}});
  left.config.emplace_back("TRANSPOSED", filter.transposed);
  return left;
}

Lowering compile_as_product(Compiler& compiler, Node node, const Filter& filter) {
  const bool pointwise = is_pointwise(node, filter);
  const LeftOperand left = pointwise ? dense_rows(filter.inputs) : window_rows(filter);
  const ProductExtents declared{filter.groups, pixel_count(node.output().dims()), filter.outputs,
                                filter.taps() * filter.inputs};
  Product::Form form{left, declared,
                     node.input(2) ? Product::Bias::kByChannel : Product::Bias::kNone};
  form.has_packed_weights = Product::can_pack_weights(compiler, node, form);
  const ArrangedWeights weights = arrange_filter(compiler, node, filter, form);
  const Product product(compiler, node, 1, form);
  // Single floats are gathered from any layout.
  const bool needs_channels_last = pointwise || filter.inputs % 4 == 0;

  return [=](Binder& binder) {
    const Order order = channels_last_order(filter.rank);
    const Tensor image =
        needs_channels_last ? binder.dense(node.input(0), order) : binder.input(node.input(0));
    Product::Operands operands{declared, image, {0}, weights.bind(binder), {}, order};
    operands.extents.rows = pixel_count(binder.dims(node.output()));
    if (!pointwise) {
      operands.left_parameters = reach_words(binder, node);
      operands.left_parameters.insert(
          operands.left_parameters.end(),
          {filter.inputs, image.stride(0), image.stride(1), image.stride(-2), image.stride(-1)});
    }
    if (node.input(2)) {
      operands.bias = binder.plain(node.input(2));
    }
    product.dispatch(binder, operands);
  };
}

Lowering compile_depthwise(Compiler& compiler, Node node, const Filter& filter) {
  const int width = filter.groups % 4 == 0 ? 4 : 1;
  const char* item = width == 4 ? "vec4" : "float";
  // Neighbours share loads only if their taps fall on the same pixels.
  const int pixels = filter.x.dilation == 1 && filter.x.stride <= filter.x.taps ? 2 : 1;
  const ArrangedWeights weights(compiler, node.input(1), {filter.groups, filter.taps()}, {1, 0});
  const Epilogue epilogue(compiler, node.output(), 1);
  KernelSpec spec{
      .name = "depthwise",
      .buffers = {compiler.reads("x", node.input(0), item),
                  compiler.reads("w", node.input(1), item),
                  compiler.reads("bias", node.input(2), item),
                  compiler.writes("y", epilogue.output(), item)},
      .parameters = reach_parameters(),
      .config = filter.config(),
      .workgroup = {kDepthwiseThreads, 1, 1},
      .extensions = {"GL_EXT_control_flow_attributes"},
      .body = glsl("depthwise"),
  };
  spec.parameters.insert(spec.parameters.end(), {{"uint", "channels"}, {"uint", "threads"}});
  spec.config.insert(spec.config.end(),
                     {{"WIDTH", width}, {"PIXELS", pixels}, {"HAS_BIAS", node.input(2) ? 1 : 0}});
  epilogue.add_to(spec, width);
  const KernelId kernel = compiler.kernel(std::move(spec));

  return [=](Binder& binder) {
    const Order order = channels_last_order(filter.rank);
    const Tensor taps = weights.bind(binder);
    const Tensor result = binder.output(epilogue.output(), order);
    std::vector<Tensor> tensors{binder.bindable(binder.dense(node.input(0), order)), taps,
                                node.input(2) ? binder.plain(node.input(2)) : taps, result};
    const std::vector<Tensor> sides = epilogue.bind(binder, order);
    tensors.insert(tensors.end(), sides.begin(), sides.end());

    const int64_t line = result.dim(-1);
    const int64_t threads = result.size() / line / width * ceil_div(line, pixels);
    std::vector<Word> words = reach_words(binder, node);
    words.insert(words.end(), {filter.groups, threads});
    binder.dispatch(kernel, tensors, words, {ceil_div(threads, kDepthwiseThreads), 1, 1},
                    2 * result.size() * filter.taps());
  };
}

Lowering compile_convolution(Compiler& compiler, Node node) {
  const Filter filter(node);
  const int64_t limit = compiler.device().limits().max_reduction;
  const bool is_depthwise = !filter.transposed && filter.inputs == 1 && filter.outputs == 1 &&
                            filter.taps() <= kMostDepthwiseTaps &&
                            (limit == 0 || filter.taps() <= limit);
  return is_depthwise ? compile_depthwise(compiler, node, filter)
                      : compile_as_product(compiler, node, filter);
}

Refusal claim_convolution(Node node) {
  const Operand weights = node.input(1);
  if (weights.rank() != 3 && weights.rank() != 4) {
    return "only one or two spatial axes are handled";
  }
  if (known_product(weights.dims()) <= 0) {
    return "the weights must have known sizes, and not be empty";
  }
  return claim_floats(node);
}

const Family kConvolutions{
    {"Conv", claim_convolution, compile_convolution, Halves::kRoundsTwo},
    {"ConvTranspose", claim_convolution, compile_convolution, Halves::kRoundsTwo}};

}  // namespace
}  // namespace tenon::gpu
