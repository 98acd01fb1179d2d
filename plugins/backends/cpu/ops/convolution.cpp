// Conv and ConvTranspose: chooses an algorithm, and gives it its operands.
#include "cpu/ops/convolution.hpp"

#include <algorithm>
#include <string>

namespace tenon::cpu {
namespace {

/// Binding lists the offsets of the taps, in memory that the limit does not count.
constexpr int64_t kMostTaps = 1 << 24;

bool is_depthwise(Node node) {
  const Operand weights = node.input(1);
  return node.is("Conv") && weights.is_constant() && weights.dim(0) == node.integer("group") &&
         weights.dim(1) == 1;
}

bool is_pointwise(Node node) {
  const auto all_equal = [](std::span<const int64_t> values, int64_t wanted) {
    return std::count(values.begin(), values.end(), wanted) == std::ssize(values);
  };
  return node.is("Conv") && node.input(1).is_constant() && node.integer("group") == 1 &&
         !is_depthwise(node) && all_equal(node.input(1).dims().subspan(2), 1) &&
         all_equal(node.integers("strides"), 1) && all_equal(node.integers("pads"), 0);
}

/// One node, with its epilogue.
class ConvolutionLayer {
 public:
  ConvolutionLayer(Compiler& compiler, Node node)
      : node_(node),
        groups_(node.integer("group")),
        transposed_(node.is("ConvTranspose")),
        epilogue_(node.output(), 1 - node.input(1).rank(), output_channels()) {
    if (node.input(2)) {
      epilogue_.add_bias(compiler, node.input(2));
    }
    const Operand weights = node.input(1);
    if (weights.is_constant()) {
      const Filter filter = filter_of(weights.dims());
      algorithm_ = &choose_for_constants(compiler.machine(), filter);
      packed_ = compiler.pack(
          weights, form_of(filter), algorithm_->packed_size(compiler.isa(), filter),
          [&](const TensorView& constant, float* to) {
            algorithm_->pack(compiler.machine(), filter, constant.elements<float>().data(), to);
          });
    }
    epilogue_.absorb_readers(compiler, algorithm_ != nullptr && algorithm_->takes_addend);
  }

  Node node() const { return node_; }
  Operand output() const { return epilogue_.output(); }
  bool can_feed_a_chain() const {
    const bool is_direct =
        algorithm_ == &kDirectConvolution || algorithm_ == &kDirectBf16Convolution;
    return is_direct && groups_ == 1 && !epilogue_.has_addend();
  }

  void operator()(Binder& binder) const {
    if (binder.dims(output()).product() == 0) {  // in a chain, whose next layer pads it
      binder.output(output());
      return;
    }
    const ConvolutionAlgorithm& algorithm = algorithm_for(binder);
    algorithm.bind(binder, describe(binder, true, true));
  }

  /// Within a chain, the input or the output has a shape but no memory.
  Convolution describe(Binder& binder, bool reads_memory, bool writes_memory) const {
    const Dims input = binder.dims(node_.input(0));
    const Dims output = binder.dims(node_.output());
    const Order order = channels_last_order(input.size());
    Convolution convolution{
        window_over(node_, input, binder.dims(node_.input(1)), output),
        groups_,
        as_image(reads_memory ? binder.input(node_.input(0))
                              : Tensor::dense(DType::kFloat32, input, order, {})),
        packed_ != nullptr ? PackedWeights{packed_, {}, algorithm_->factors} : pack_at_run(binder),
        writes_memory ? epilogue_.bind(binder, order)
                      : epilogue_.bind_without_memory(binder, order),
    };
    if (convolution.window.taps() > kMostTaps) {
      throw Error(TENON_ERROR_UNSUPPORTED, "the filter is too large for the cpu backend");
    }
    convolution.finish.output = as_image(convolution.finish.output);
    return convolution;
  }

 private:
  /// Negative when it is not known yet, or is too great to list.
  int64_t output_channels() const {
    const Operand weights = node_.input(1);
    if (weights.rank() < 0) {
      return -1;
    }
    const int64_t channels = transposed_ ? weights.dim(1) * groups_ : weights.dim(0);
    return may_list(weights, channels) ? channels : -1;
  }

  Filter filter_of(const Dims& weights) const {
    const int64_t divided = weights[0] / groups_;
    return {window_of_weights(node_, weights), groups_, transposed_ ? divided : weights[1],
            transposed_ ? weights[1] : divided};
  }

  const ConvolutionAlgorithm& choose(const Filter& filter) const {
    if (transposed_) {
      return kTransposedConvolution;
    }
    if (filter.group_inputs == 1 && filter.group_outputs == 1) {
      return kDepthwiseConvolution;
    }
    return kDirectConvolution;
  }

  const ConvolutionAlgorithm& choose_for_constants(const Machine& machine,
                                                   const Filter& filter) const {
    const ConvolutionAlgorithm& plain = choose(filter);
    const bool rounds = &plain == &kDirectConvolution &&
                        choose_factors(machine, filter.window.taps() * filter.group_inputs,
                                       filter.group_outputs) == Factors::kBfloat16;
    // Winograd's method needs float32. It saves more than AVX-512 BF16 does, but less than AMX.
    if (machine.allows_winograd && !transposed_ && !(rounds && machine.extensions.amx)) {
      const ConvolutionAlgorithm* winograd =
          choose_winograd(machine.isa, filter, expected_sizes(node_.output()));
      if (winograd != nullptr) {
        return *winograd;
      }
    }
    if (rounds) {
      return kDirectBf16Convolution;
    }
    return !transposed_ && has_narrow_groups(machine.isa, filter) ? kGroupedConvolution : plain;
  }

  const ConvolutionAlgorithm& algorithm_for(const Binder& binder) const {
    return algorithm_ != nullptr ? *algorithm_ : choose(filter_of(binder.dims(node_.input(1))));
  }

  std::string form_of(const Filter& filter) const {
    std::string form = algorithm_->name + (" " + std::to_string(groups_));
    if (transposed_) {
      for (const WindowAxis& axis : {filter.window.y, filter.window.x}) {
        form += " " + std::to_string(axis.stride) + " " + std::to_string(axis.dilation);
      }
    }
    return form;
  }

  PackedWeights pack_at_run(Binder& binder) const {
    const Machine& machine = binder.machine();
    const ConvolutionAlgorithm& algorithm = algorithm_for(binder);
    const Tensor weights = binder.plain(node_.input(1));
    const Filter filter = filter_of(weights.dims);
    const Address packed =
        binder.temporary(weights.dtype, {algorithm.packed_size(machine.isa, filter)}).address;
    if (weights.size() > 0) {
      binder.step("pack", 0, [=, &algorithm, &machine](const Frame& frame) {
        algorithm.pack(machine, filter, frame.data(weights), frame.data(packed));
      });
    }
    return {.variable = packed};
  }

  Node node_;
  int64_t groups_;
  bool transposed_;
  Epilogue epilogue_;
  const ConvolutionAlgorithm* algorithm_ = nullptr;  // chosen at bind for variable weights
  const float* packed_ = nullptr;
};

/// A depthwise layer with one or both of its neighbours. Their sizes decide whether they run as
/// one.
struct LayerChain {
  std::optional<ConvolutionLayer> before;
  ConvolutionLayer depthwise;
  std::optional<ConvolutionLayer> after;

  void operator()(Binder& binder) const {
    const auto weights_of = [&](const std::optional<ConvolutionLayer>& layer) {
      return layer ? binder.dims(layer->node().input(1)).product() : 0;
    };
    const Node middle = depthwise.node();
    if (chaining_pays(binder.machine(), binder.dims(middle.input(0)), binder.dims(middle.output()),
                      weights_of(before) + weights_of(after))) {
      bind_chain(binder,
                 {before ? std::optional(before->describe(binder, true, false)) : std::nullopt,
                  depthwise.describe(binder, !before, !after),
                  after ? std::optional(after->describe(binder, false, true)) : std::nullopt});
      return;
    }
    for (const ConvolutionLayer* layer :
         {before ? &*before : nullptr, &depthwise, after ? &*after : nullptr}) {
      if (layer != nullptr) {
        binder.attribute_steps_to(layer->node());
        (*layer)(binder);
      }
    }
  }
};

std::optional<ConvolutionLayer> absorb_next_layer(Compiler& compiler, const ConvolutionLayer& layer,
                                                  bool (*fits)(Node)) {
  const std::optional<Node> reader = compiler.sole_reader(layer.output());
  if (!reader || reader->input(0) != layer.output() || !fits(*reader)) {
    return std::nullopt;
  }
  compiler.absorb(*reader);
  return ConvolutionLayer(compiler, *reader);
}

Kernel compile_convolution(Compiler& compiler, Node node) {
  ConvolutionLayer layer(compiler, node);
  if (is_depthwise(node)) {
    if (std::optional<ConvolutionLayer> after = absorb_next_layer(compiler, layer, is_pointwise)) {
      return LayerChain{std::nullopt, std::move(layer), std::move(after)};
    }
  } else if (layer.can_feed_a_chain()) {
    if (std::optional<ConvolutionLayer> middle = absorb_next_layer(compiler, layer, is_depthwise)) {
      std::optional<ConvolutionLayer> after = absorb_next_layer(compiler, *middle, is_pointwise);
      return LayerChain{std::move(layer), std::move(*middle), std::move(after)};
    }
  }
  return layer;
}

/// Binding takes a step for each phase of the stride.
Refusal claim_transposed(Node node) {
  constexpr double kMostPhases = 4096;
  double phases = 1;
  for (const int64_t stride : node.integers("strides")) {
    phases *= static_cast<double>(stride);
  }
  return phases > kMostPhases ? "the strides are too long" : claim_window(node);
}

const Family kConvolutions{
    {"Conv", claim_window, compile_convolution},
    {"ConvTranspose", claim_transposed, compile_convolution},
};

}  // namespace
}  // namespace tenon::cpu
