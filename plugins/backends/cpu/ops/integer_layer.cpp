// MatMulInteger, ConvInteger, QLinearMatMul and QLinearConv, and a Conv, Gemm or MatMul whose
// inputs are dequantised. They differ only in where their operands are, and in their epilogues.
#include "cpu/ops/integer_layer.hpp"

#include <cmath>
#include <string>

#include "cpu/ops/integer_winograd.hpp"
#include "cpu/ops/window.hpp"

namespace tenon::cpu {
namespace {

/// A sum of more products might not fit 32 bits, which only the integer operators allow.
constexpr int64_t kMaxRealDepth = 1 << 15;

bool convolves(Node node) {
  return node.op().find("Conv") != std::string_view::npos;
}

/// The axis of the weights along which the output's channels lie.
int output_axis_of(Node node) {
  return convolves(node) || (node.is("Gemm") && node.integer("transB") != 0) ? 0 : 1;
}

bool has_packable_weights(Node node, Operand weights) {
  if (!weights.is_constant() || !is_byte(weights)) {
    return false;
  }
  if (!convolves(node)) {
    return weights.rank() == 2 && may_list(weights, std::max(weights.dim(0), weights.dim(1)));
  }
  const int64_t groups = node.integer("group");
  return (weights.rank() == 3 || weights.rank() == 4) && element_count(weights.dims()) > 0 &&
         groups > 0 && weights.dim(0) % groups == 0;
}

struct LayerOperands {
  Operand input;
  Operand input_zeros;
  Operand weights;
  Operand weight_zeros;
};

class IntegerLayer {
 public:
  IntegerLayer(Compiler& compiler, Node node, const LayerOperands& operands)
      : node_(node),
        operands_(operands),
        channels_(operands.weights.dim(output_axis_of(node))),
        epilogue_(node.output(), convolves(node) ? 1 - operands.weights.rank() : -1, channels_) {
    const Operand zeros = operands.weight_zeros;
    has_weight_zeros_ = zeros && !zeros.is_constant();
    if (!has_weight_zeros_) {
      const std::vector<int32_t> values = constant_values<int32_t>(zeros);
      has_weight_zeros_ =
          std::count(values.begin(), values.end(), weight_flip()) < std::ssize(values);
    }
    const ByteFilters filters = describe_filters();
    if (convolves(node) && filters.inputs == 1 && filters.columns == 1 &&
        filters.taps <= kMaxDepthwiseTaps) {
      pack_depthwise(compiler, filters);
      return;
    }
    winograd_weights_ = pack_integer_winograd(compiler, node, operands.weights, zeros);
    if (winograd_weights_ == nullptr) {
      pack_matrices(compiler, filters);
    }
  }

  int64_t channels() const { return channels_; }
  IntegerEpilogue& epilogue() { return epilogue_; }

  void operator()(Binder& binder) const {
    binder.attribute_steps_to(node_);
    const IntegerConvolution layer = convolves(node_) ? as_convolution(binder) : as_matrix(binder);
    if (depthwise_weights_ != nullptr) {
      bind_integer_depthwise(binder, layer, depthwise_weights_);
    } else if (winograd_weights_ != nullptr) {
      bind_integer_winograd(binder, layer, *winograd_weights_);
    } else {
      bind_product(binder, layer);
    }
  }

 private:
  /// Makes the weights signed.
  uint8_t weight_flip() const { return flip_of(operands_.weights) ^ kTopBit; }

  /// All but the data.
  ByteFilters describe_filters() const {
    const Dims dims = operands_.weights.dims();
    if (output_axis_of(node_) == 1) {
      return {nullptr, weight_flip(), 1, dims[1], dims[0], 1, 1, dims[1]};
    }
    const int64_t groups = convolves(node_) ? node_.integer("group") : 1;
    const int64_t taps = dims.product(2, dims.size());
    return {nullptr, weight_flip(), groups, dims[0] / groups, dims[1], taps, dims[1] * taps, taps};
  }

  std::string form(const ByteFilters& filters) const {
    const Operand zeros = operands_.weight_zeros;
    return "bytes " + std::to_string(output_axis_of(node_)) + " " + std::to_string(filters.groups) +
           (zeros && convolves(node_) ? " " + std::to_string(zeros.index()) : "");
  }

  void pack_depthwise(Compiler& compiler, const ByteFilters& filters) {
    const auto fill = [&](const TensorView& constant, float* to) {
      const auto* from = static_cast<const uint8_t*>(constant.data());
      const auto zeros = for_each_channel<int32_t>(operands_.weight_zeros, channels_);
      const uint8_t flip = flip_of(operands_.weights);
      for (int64_t channel = 0; channel < channels_; ++channel) {
        for (int64_t tap = 0; tap < filters.taps; ++tap) {
          to[tap * channels_ + channel] = (*from++ ^ flip) - flip - zeros[channel];
        }
      }
    };
    depthwise_weights_ =
        compiler.pack(operands_.weights, form(filters), filters.taps * channels_, fill);
  }

  void pack_matrices(Compiler& compiler, ByteFilters filters) {
    const auto fill = [&](const TensorView& constant, IntegerWeights* to) {
      filters.data = static_cast<const uint8_t*>(constant.data());
      const std::vector<uint8_t> merged =
          merge_groups(filters, integer_kernels(compiler.isa()).lanes);
      *to = pack_integer_weights(compiler.machine(), filters, [&](int64_t bytes) {
        return compiler.allocate<std::byte>(bytes);
      });
    };
    weights_ = compiler.pack<IntegerWeights>(operands_.weights, form(filters), 1, fill);
  }

  /// Groups that are narrower than a vector join into larger ones, whose other weights are zero.
  /// The filters then refer to what is returned.
  std::vector<uint8_t> merge_groups(ByteFilters& filters, int64_t lanes) const {
    int64_t count = filters.groups > 1 ? lanes / filters.columns : 1;
    while (count > 1 && filters.groups % count != 0) {
      --count;
    }
    if (count <= 1) {
      return {};
    }
    const auto zeros = for_each_channel<int32_t>(operands_.weight_zeros, channels_);
    const int64_t size = filters.column_stride;
    std::vector<uint8_t> merged(channels_ * count * size);
    for (int64_t channel = 0; channel < channels_; ++channel) {
      uint8_t* to = merged.data() + channel * count * size;
      std::fill_n(to, count * size, static_cast<uint8_t>(zeros[channel]));
      std::copy_n(filters.data + channel * size, size,
                  to + channel / filters.columns % count * size);
    }
    filters.data = merged.data();
    filters.groups /= count;
    filters.columns *= count;
    filters.inputs *= count;
    filters.column_stride *= count;
    return merged;
  }

  /// `lines` has the sizes of the matrix, with 1 along the sum.
  static BoundZeroPoints bind_zeros(Binder& binder, Operand zeros, uint8_t flip,
                                    const Dims& lines) {
    if (!zeros) {
      return {.flip = flip};
    }
    Tensor values = binder.plain(zeros);
    if (values.size() == 1) {
      return {values.address, 0, flip};
    }
    values = values.rank() == 1 ? *values.reshaped({lines[-2], lines[-1]}) : values;
    return {binder.arranged(values.broadcast_to(lines), plain_order(lines.size())).address, 1,
            flip};
  }

  IntegerConvolution as_matrix(Binder& binder) const {
    const Tensor input = binder.plain(operands_.input);
    Dims lines = input.dims;
    lines[-1] = 1;
    return {{.x = {.input = lines.product(), .output = lines.product()}},
            1,
            input.dims[-1],
            input.address,
            bind_zeros(binder, operands_.input_zeros, flip_of(operands_.input), lines),
            epilogue_.bind(binder, plain_order(input.rank()))};
  }

  IntegerConvolution as_convolution(Binder& binder) const {
    const Dims input = binder.dims(operands_.input);
    return {window_over(node_, input, operands_.weights.dims(), binder.dims(node_.output())),
            input[0],
            input[1],
            image_input(binder, operands_.input).address,
            bind_zeros(binder, operands_.input_zeros, flip_of(operands_.input), {}),
            epilogue_.bind(binder, channels_last_order(input.size()))};
  }

  void bind_product(Binder& binder, const IntegerConvolution& layer) const {
    const auto& [y, x] = layer.window;
    const int64_t rows = layer.images * y.output * x.output;
    const BoundZeroPoints weight_zeros =
        bind_zeros(binder, operands_.weight_zeros, weight_flip(), {1, channels_});
    const IntegerGemm gemm(binder.machine(), *weights_, rows);
    const Workspace workspace = binder.workspace(gemm.worker_bytes());

    const auto run = [=, this](const Frame& frame) {
      const ZeroPoints input_zeros = layer.input_zeros.at(frame);
      IntegerOperands operands{
          .patches = layer.patches(frame, layer.window, weights_->groups),
          .input_zeros = input_zeros,
          .has_weight_zeros = has_weight_zeros_,
          .weight_zeros = weight_zeros.at(frame),
          .destination = layer.finish.at(frame),
      };
      operands.destination.weight_sums = weights_->column_sums;
      operands.destination.input_zero = input_zeros.stride == 0 ? input_zeros.at(0) : 0;
      gemm.run(frame, workspace, operands);
    };
    binder.step(convolves(node_) ? "integer_conv" : "integer_gemm",
                capped_product({2, rows, element_count(operands_.weights.dims())}), run);
  }

  Node node_;
  LayerOperands operands_;
  int64_t channels_;
  IntegerEpilogue epilogue_;
  bool has_weight_zeros_;  // once the weights are signed
  // One of these three is set.
  const IntegerWeights* weights_ = nullptr;
  const WinogradWords* winograd_weights_ = nullptr;
  const float* depthwise_weights_ = nullptr;
};

// ---- MatMulInteger and ConvInteger ----

Refusal claim_integer_product(Node node) {
  if (!has_packable_weights(node, node.input(1))) {
    return "the weights are no constant matrix, or filter with one or two spatial axes";
  }
  if (convolves(node) && !is_constant_list(node.input(3), node.input(1).dim(0))) {
    return "the zero point of the weights is not constant";
  }
  return std::nullopt;
}

Kernel compile_integer_product(Compiler& compiler, Node node) {
  IntegerLayer layer(compiler, node, {node.input(0), node.input(2), node.input(1), node.input(3)});
  layer.epilogue().absorb_rescaling(compiler);
  return layer;
}

// ---- QLinearMatMul and QLinearConv ----

std::optional<Quantisation> linear_input(Node node) {
  return Quantisation::of(node.input(0), node.input(1), node.input(2));
}

std::optional<Quantisation> linear_result(Node node) {
  return Quantisation::of(node.output(), node.input(6), node.input(7));
}

Refusal claim_linear_product(Node node) {
  if (has_packable_weights(node, node.input(3)) && linear_input(node) && linear_result(node)) {
    const int64_t channels = node.input(3).dim(output_axis_of(node));
    if (node.input(4).dtype() == DType::kFloat32 && is_constant_list(node.input(4), channels) &&
        is_constant_list(node.input(5), channels) && is_constant_list(node.input(8), channels)) {
      return std::nullopt;
    }
  }
  return "all but the input must be constant, with one scale for the input";
}

Kernel compile_linear_product(Compiler& compiler, Node node) {
  IntegerLayer layer(compiler, node, {node.input(0), node.input(2), node.input(3), node.input(5)});
  const Quantisation input = *linear_input(node);
  const Quantisation result = *linear_result(node);
  std::vector<float> scales = for_each_channel<float>(node.input(4), layer.channels());
  for (float& scale : scales) {
    scale = input.scale * scale / result.scale;
  }
  layer.epilogue().requantise(compiler, for_each_channel<int32_t>(node.input(8), layer.channels()),
                              std::move(scales), result);
  return layer;
}

const Family kIntegerLayers{
    {"ConvInteger", claim_integer_product, compile_integer_product},
    {"MatMulInteger", claim_integer_product, compile_integer_product},
    {"QLinearConv", claim_linear_product, compile_linear_product},
    {"QLinearMatMul", claim_linear_product, compile_linear_product},
};

// ---- Groups ----

/// Whether a constant's DequantizeLinear has finite scales that vary, if at all, along this axis.
bool scales_channels(Node dequantiser, int axis, int64_t channels) {
  const Operand scale = dequantiser.input(1);
  if (!dequantiser.input(0).is_constant() || scale.dtype() != DType::kFloat32 ||
      !is_constant_list(scale, channels) || !is_constant_list(dequantiser.input(2), channels) ||
      dequantiser.integer("block_size") != 0) {
    return false;
  }
  const int64_t named = dequantiser.integer("axis");
  const bool is_along_axis = named == axis || named == axis - dequantiser.input(0).rank();
  const std::vector<float> scales = constant_values<float>(scale);
  return (is_along_axis || (is_constant_list(scale) && is_constant_list(dequantiser.input(2)))) &&
         std::all_of(scales.begin(), scales.end(), [](float each) { return std::isfinite(each); });
}

bool has_constant_bias(const QuantisedGroup& group, int64_t channels) {
  const std::optional<Node>& dequantiser = group.dequantisers[2];
  if (!dequantiser) {
    return is_constant_list(group.centre.input(2), channels);
  }
  return is_constant_list(dequantiser->input(0), channels) &&
         scales_channels(*dequantiser, 0, channels);
}

std::vector<float> real_bias(const QuantisedGroup& group, int64_t channels) {
  const std::optional<Node>& dequantiser = group.dequantisers[2];
  if (!dequantiser) {
    return for_each_channel<float>(group.centre.input(2), channels);
  }
  std::vector<float> bias = for_each_channel<float>(dequantiser->input(0), channels);
  const std::vector<float> scales = for_each_channel<float>(dequantiser->input(1), channels);
  const std::vector<float> zeros = for_each_channel<float>(dequantiser->input(2), channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    bias[channel] = (bias[channel] - zeros[channel]) * scales[channel];
  }
  return bias;
}

}  // namespace

Patches IntegerConvolution::patches(const Frame& frame, const Window& under, int64_t groups) const {
  const auto* data = frame.data<uint8_t>(input);
  return {.data = data,
          .end = data + images * window.y.input * window.x.input * input_channels,
          .window = under,
          .pixel_stride = input_channels,
          .channels = input_channels / groups,
          .flip = input_zeros.flip,
          .padding = input_zeros.at(frame).at(0)};
}

bool is_integer_layer(const QuantisedGroup& group) {
  const Node node = group.centre;
  const bool multiplies =
      node.is("Conv") || node.is("MatMul") || (node.is("Gemm") && node.integer("transA") == 0);
  if (!multiplies || !group.input(0) || !group.dequantisers[1]) {
    return false;
  }
  const Operand weights = group.dequantisers[1]->input(0);
  if (!has_packable_weights(node, weights)) {
    return false;
  }
  const int64_t channels = weights.dim(output_axis_of(node));
  return element_count(weights.dims()) <= channels * kMaxRealDepth &&
         scales_channels(*group.dequantisers[1], output_axis_of(node), channels) &&
         has_constant_bias(group, channels);
}

Kernel compile_integer_layer(Compiler& compiler, const QuantisedGroup& group) {
  const Node node = group.centre;
  const Node input = *group.dequantisers[0];
  const Node weights = *group.dequantisers[1];
  IntegerLayer layer(compiler, node,
                     {input.input(0), input.input(2), weights.input(0), weights.input(2)});
  const float alpha = group.input(0)->scale * (node.is("Gemm") ? node.real("alpha") : 1);
  const float beta = node.is("Gemm") && node.input(2) ? node.real("beta") : 1;
  std::vector<float> scales = for_each_channel<float>(weights.input(1), layer.channels());
  std::vector<float> bias = real_bias(group, layer.channels());
  for (int64_t channel = 0; channel < layer.channels(); ++channel) {
    scales[channel] *= alpha;
    bias[channel] = beta != 0 ? bias[channel] * beta : 0;  // even if it is not finite
  }
  layer.epilogue().dequantise(compiler, std::move(scales), std::move(bias));
  return layer;
}

}  // namespace tenon::cpu
