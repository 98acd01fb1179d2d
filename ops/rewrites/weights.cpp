// Folds the neighbours of a convolution or a Gemm into its weights and attributes. The arithmetic
// on the weights is added as nodes, which constant folding defers until a backend reads them.
#include <algorithm>
#include <cmath>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/rewrite.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

/// y * scale + shift, with an element for each channel. Either may be null.
struct ChannelAffine {
  Value* scale = nullptr;
  Value* shift = nullptr;
};

/// The layer that makes `value`, if its weights can be changed. In narrower floats the products
/// might overflow or vanish.
const Node* foldable_layer(const Value* value) {
  const Node* layer = inner_node(value);
  if (layer == nullptr || !(layer->is("Conv") || layer->is("ConvTranspose") || layer->is("Gemm"))) {
    return nullptr;
  }
  const DType dtype = value->type.dtype;
  const bool constant = layer->input(1)->constant && layer->input(1)->constant->size() > 0 &&
                        (layer->input(2) == nullptr || layer->input(2)->constant);
  const bool wide = dtype == DType::kFloat32 || dtype == DType::kFloat64;
  const bool sized = rank_of(value) >= 2 && value->type.shape->at(1).is_constant();
  return constant && wide && sized ? layer : nullptr;
}

int64_t output_channels(const Node& layer) {
  return layer.output()->type.shape->at(1).value();
}

/// The scale, in a shape that broadcasts against the layer's weights.
Value* scale_for_weights(Builder& builder, const Node& layer, Value* scale) {
  const Ints& weights = layer.input(1)->constant->dims();
  Ints dims(weights.size(), 1);
  if (layer.is("ConvTranspose")) {
    // The weights are [input channels, output channels of one group, ...].
    const int64_t groups = layer.attributes.integer("group");
    scale = builder.add("Expand", {reshape(builder, scale, {groups, 1, weights[1]}),
                                   builder.integers({weights[0] / groups, 1})});
    std::copy_n(weights.begin(), 2, dims.begin());
  } else {
    const size_t axis = layer.is("Gemm") && !layer.attributes.flag("transB") ? 1 : 0;
    dims[axis] = weights[axis];
  }
  return reshape(builder, scale, dims);
}

bool is_finite_constant(const Value* value) {
  if (!value->constant) {
    return false;
  }
  const std::vector<double> elements = widen<double>(value->constant->load());
  return std::all_of(elements.begin(), elements.end(), [](double x) { return std::isfinite(x); });
}

Values fold_affine(Builder& builder, const Node& layer, const ChannelAffine& affine) {
  Attributes attributes = layer.attributes;
  Value* weights = layer.input(1);
  Value* bias = layer.input(2);
  if (layer.is("Gemm")) {
    const float beta = attributes.real("beta");
    bias = bias != nullptr && beta != 0 ? with_scalar(builder, "Mul", bias, beta) : nullptr;
    attributes.set("beta", 1.0F);
  }
  if (affine.scale != nullptr) {
    if (!is_finite_constant(affine.scale)) {
      return {};
    }
    weights = builder.add("Mul", {weights, scale_for_weights(builder, layer, affine.scale)});
    bias = bias != nullptr ? builder.add("Mul", {bias, affine.scale}) : nullptr;
  }
  if (affine.shift != nullptr) {
    bias = bias != nullptr ? builder.add("Add", {bias, affine.shift}) : affine.shift;
  }
  return {builder.add(layer.op->name, {layer.input(0), weights, bias}, attributes)};
}

Values fold_batch_norm(Patcher& patcher, const Node& node) {
  const Node* layer = foldable_layer(node.input(0));
  const auto is_constant = [](const Value* value) { return value->constant != nullptr; };
  if (layer == nullptr || node.attributes.flag("training_mode") || node.outputs.size() > 1 ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant)) {
    return {};
  }
  const DType dtype = node.output()->type.dtype;
  const auto list = [&](size_t input) { return cast(patcher, node.input(input), dtype); };
  Value* variance = with_scalar(patcher, "Add", list(4), node.attributes.real("epsilon"));
  Value* scale = patcher.add("Div", {list(1), patcher.add("Sqrt", {variance})});
  Value* shift = patcher.add("Sub", {list(2), patcher.add("Mul", {list(3), scale})});
  return fold_affine(patcher, *layer, {scale, shift});
}

/// A constant that varies at most along the layer's output channels, as a list of them; or null.
Value* as_channel_list(Builder& builder, Value* operand, const Node& layer) {
  const int64_t rank = *rank_of(layer.output());
  if (!operand->constant || *rank_of(operand) > rank) {
    return nullptr;
  }
  Ints dims = operand->constant->dims();
  dims.insert(dims.begin(), rank - dims.size(), 1);
  const int64_t channels = output_channels(layer);
  if (operand->constant->size() != dims[1] || (dims[1] != 1 && dims[1] != channels)) {
    return nullptr;
  }
  return builder.add("Expand", {reshape(builder, operand, {-1}), builder.integers({channels})});
}

Values fold_channel_arithmetic(Patcher& patcher, const Node& node) {
  const bool commutes = node.is("Add") || node.is("Mul");
  const size_t side = commutes && node.input(0)->constant ? 0 : 1;
  const Node* layer = foldable_layer(node.input(1 - side));
  Value* list = layer != nullptr ? as_channel_list(patcher, node.input(side), *layer) : nullptr;
  if (list == nullptr) {
    return {};
  }
  if (!commutes) {
    list = patcher.add(node.is("Div") ? "Reciprocal" : "Neg", {list});
  }
  const bool scales = node.is("Mul") || node.is("Div");
  return fold_affine(patcher, *layer, scales ? ChannelAffine{list} : ChannelAffine{nullptr, list});
}

/// A Pad's zeros before and after each of the axes of an image, in the order of Conv's `pads`.
std::optional<Ints> image_padding(const Node& pad) {
  const std::optional<int64_t> rank = rank_of(pad.input(0));
  const std::optional<Ints> amounts = constant_integers(pad.input(1));
  const std::optional<Ints> listed = optional_list(pad, 3);
  const bool zeros = pad.attributes.text("mode") == "constant" &&
                     (pad.input(2) == nullptr || single_number(pad.input(2)) == 0.0);
  if (!zeros || rank < 3 || !amounts || !listed) {
    return std::nullopt;
  }
  const Ints axes = axes_or_all(*listed, *rank);
  const int64_t image_rank = *rank - 2;
  Ints pads(2 * image_rank, 0);
  for (size_t index = 0; index < amounts->size(); ++index) {
    const int64_t axis = axes.at(index % axes.size()) - 2;
    const int64_t amount = (*amounts)[index];
    if (amount < 0 || amount > INT32_MAX || (amount > 0 && axis < 0)) {
      return std::nullopt;
    }
    if (amount > 0) {
      pads[axis + (index < axes.size() ? 0 : image_rank)] = amount;
    }
  }
  return pads;
}

Values fold_padding(Patcher& patcher, const Node& node) {
  const Node* pad = inner_node(node.input(0), "Pad");
  std::optional<Ints> pads =
      pad != nullptr && node.output()->type.shape ? image_padding(*pad) : std::nullopt;
  const std::string& automatic = node.attributes.text("auto_pad");
  if (!pads || automatic.starts_with("SAME")) {
    return {};
  }
  const Ints& own = node.attributes.integers("pads");
  if (automatic != "VALID" && own.size() == pads->size()) {
    std::transform(own.begin(), own.end(), pads->begin(), pads->begin(), std::plus<>());
  }
  Attributes attributes = node.attributes;
  attributes.set("auto_pad", std::string("NOTSET"));
  attributes.set("pads", *pads);
  return {patcher.add("Conv", {pad->input(0), node.input(1), node.input(2)}, attributes)};
}

}  // namespace

Rewrites weight_rewrites() {
  return {
      {"fold batch normalisation", {"BatchNormalization"}, fold_batch_norm},
      {"fold arithmetic on channels", {"Add", "Sub", "Mul", "Div"}, fold_channel_arithmetic},
      {"fold padding", {"Conv"}, fold_padding},
  };
}

}  // namespace tenon
