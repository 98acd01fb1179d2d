// Merges reshapes and transpositions, and moves them to where they can be merged.
#include <algorithm>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/view.hpp"
#include "ops/support/indexing.hpp"

namespace tenon {
namespace {

Values merge_reshapes(Patcher& patcher, const Node& node) {
  const std::optional<Shape>& shape = node.output()->type.shape;
  const Node* first = node.input(0)->producer;
  if (!shape || first == nullptr || !is_reshaping(*first)) {
    return shape && shape == node.input(0)->type.shape ? Values{node.input(0)} : Values{};
  }
  const bool undone = first->input(0)->type.shape == shape;
  if (!undone && inner_node(node.input(0)) == nullptr) {
    return {};
  }
  return {patcher.reshaped(first->input(0), *shape)};
}

Values merge_adjacent_transposes(Patcher& patcher, const Node& node) {
  Value* x = node.input(0);
  if (!x->type.shape) {
    return {};
  }
  Ints axes = transposed_axes(node);
  const Node* first = x->producer;
  if (first != nullptr && first->is("Transpose") && first->input(0)->type.shape) {
    const Ints first_axes = transposed_axes(*first);
    for (int64_t& axis : axes) {
      axis = first_axes.at(axis);
    }
    x = first->input(0);
  }
  if (std::is_sorted(axes.begin(), axes.end())) {
    return {x};
  }
  const bool merges = x != node.input(0) && inner_node(node.input(0)) != nullptr;
  return merges ? Values{transpose(patcher, x, axes)} : Values{};
}

Values merge_distant_transposes(Patcher& patcher, const Node& node) {
  if (!node.output()->type.shape) {
    return {};
  }
  const View view = View::behind(node.output());
  return view.transpositions() > 1 ? Values{view.build(patcher)} : Values{};
}

/// Softmax before opset 13 flattened its input first, which rarely makes a difference.
Values unflatten_softmax(Patcher& patcher, const Node& node) {
  const Node* softmax = inner_node(node.input(0));
  if (softmax == nullptr ||
      (!softmax->is("Softmax") && !softmax->is("LogSoftmax") && !softmax->is("Hardmax"))) {
    return {};
  }
  const Node* flatten = softmax->input(0)->producer;
  const std::optional<Dim> length = last_size(node.output());
  if (flatten == nullptr || !is_reshaping(*flatten) || !is_along_last_axis(*softmax) || !length ||
      length != last_size(node.input(0))) {
    return {};
  }
  Value* x = patcher.reshaped(flatten->input(0), *node.output()->type.shape);
  return {patcher.add(softmax->op->name, {x})};
}

/// x * weights + bias, with constant weights of rank 2 and an optional constant list as the bias.
struct LinearLayer {
  Value* x;
  Value* weights;
  Value* bias = nullptr;
  bool transposed = false;
};

bool is_constant_of_rank(const Value* value, int64_t rank) {
  return value->constant && rank_of(value) == rank;
}

std::optional<LinearLayer> linear_layer_behind(const Value* value) {
  std::optional<LinearLayer> layer;
  Value* bias = nullptr;
  if (const Node* add = inner_node(value, "Add")) {
    const size_t side = add->input(0)->constant ? 0 : 1;
    bias = add->input(side);
    value = add->input(1 - side);
  }
  if (const Node* product = inner_node(value, "MatMul")) {
    layer = {product->input(0), product->input(1), bias};
  } else if (const Node* gemm = inner_node(value, "Gemm"); gemm != nullptr && bias == nullptr) {
    const Attributes& settings = gemm->attributes;
    if (settings.real("alpha") == 1 && settings.real("beta") == 1 && !settings.flag("transA")) {
      layer = {gemm->input(0), gemm->input(1), gemm->input(2), settings.flag("transB")};
    }
  }
  if (!layer || !is_constant_of_rank(layer->weights, 2) || !layer->x->type.shape ||
      (layer->bias != nullptr && !is_constant_of_rank(layer->bias, 1))) {
    return std::nullopt;
  }
  return layer;
}

/// A linear layer treats each row alike, so rows that are rearranged before it and again after it
/// can be rearranged once. That undoes the sequence-first layout, and the flattening for Gemm.
Values apply_linear_layer_first(Patcher& patcher, const Node& node) {
  const std::optional<LinearLayer> layer = linear_layer_behind(node.input(0));
  if (!layer || !node.output()->type.shape) {
    return {};
  }
  const View before = View::behind(layer->x);
  if (before.source() == layer->x || *rank_of(before.source()) < 2 || !before.keeps_rows()) {
    return {};
  }
  Value* weights = layer->transposed ? transpose(patcher, layer->weights, {1, 0}) : layer->weights;
  Value* y = patcher.add("MatMul", {before.source(), weights});
  if (layer->bias != nullptr) {
    y = patcher.add("Add", {y, layer->bias});
  }
  const View after = before.with_rows_of(y);
  const std::optional<View> view = node.is("Transpose")
                                       ? after.transposed(transposed_axes(node))
                                       : after.reshaped(*node.output()->type.shape);
  return view ? Values{view->build(patcher)} : Values{};
}

/// One index of an axis for each output of a node.
struct Selection {
  int64_t axis;
  Ints indices;
};

std::optional<Selection> selection_by(const Node& node) {
  const auto single = [](const Value* value) {
    std::optional<Ints> numbers = constant_integers(value);
    return numbers && numbers->size() == 1 ? numbers : std::nullopt;
  };
  if (node.is("Gather") && single(node.input(1))) {
    return Selection{node.attributes.integer("axis"), *single(node.input(1))};
  }
  if (node.is("Split") && node.output()->type.shape) {
    const int64_t axis = normalize_axis(node.attributes.integer("axis"), *rank_of(node.output()));
    const auto is_thin = [axis](const Value* part) { return part->type.shape->at(axis) == 1; };
    if (std::all_of(node.outputs.begin(), node.outputs.end(), is_thin)) {
      return Selection{axis, iota(0, std::ssize(node.outputs))};
    }
  }
  if (node.is("Slice") && node.output()->type.shape && single(node.input(1)) &&
      single(node.input(3)) && (node.input(4) == nullptr || single(node.input(4)) == Ints{1})) {
    const int64_t axis = normalize_axis(single(node.input(3))->front(), *rank_of(node.output()));
    if (node.output()->type.shape->at(axis) == 1) {
      return Selection{axis, *single(node.input(1))};
    }
  }
  return std::nullopt;
}

/// Queries, keys and values that one product computes are transposed together and then taken
/// apart. Taken apart first, each has a transposition of its own for attention to absorb.
Values select_before_transposing(Patcher& patcher, const Node& node) {
  Value* packed = node.input(0);
  const auto selects = [](const Use& use) { return use.input == 0 && selection_by(*use.node); };
  constexpr size_t kMostParts = 8;
  if (!packed->type.shape || !node.output()->type.shape || packed->output_uses > 0 ||
      std::max(packed->uses.size(), node.outputs.size()) > kMostParts ||
      !std::all_of(packed->uses.begin(), packed->uses.end(), selects)) {
    return {};
  }
  const View view = View::behind(packed);
  const Selection selection = selection_by(node).value();
  const int64_t axis = normalize_axis(selection.axis, *rank_of(packed));
  if (view.is_in_order() || !view.shape()[axis].is_constant()) {
    return {};
  }
  Values parts;
  for (const int64_t index : selection.indices) {
    const std::optional<View> part =
        view.sliced(patcher, axis, normalize_index(index, view.shape()[axis].value()));
    if (!part) {
      return {};
    }
    parts.push_back(part->reshaped(*node.output(parts.size())->type.shape).build(patcher));
  }
  return parts;
}

}  // namespace

Rewrites layout_rewrites() {
  const std::vector<std::string_view> reshaping{"Reshape", "Flatten", "Squeeze", "Unsqueeze"};
  std::vector<std::string_view> rearranging = reshaping;
  rearranging.emplace_back("Transpose");
  return {
      {"undo flattening around a softmax", reshaping, unflatten_softmax},
      {"merge reshapes", reshaping, merge_reshapes},
      {"merge transpositions", {"Transpose"}, merge_adjacent_transposes},
      {"merge transpositions across reshapes", {"Transpose"}, merge_distant_transposes},
      {"apply a linear layer before rearranging", rearranging, apply_linear_layer_first},
      {"select before transposing", {"Gather", "Slice", "Split"}, select_before_transposing},
  };
}

}  // namespace tenon
