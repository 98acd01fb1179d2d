// In a node, `symbols[i]` stands for the size of input i along `axes[i]`. The symbols are the
// node's own, so it stays right when inference renames the graph's.
#include "ops/rewrites/dims_operator.hpp"

#include <algorithm>

#include "ops/support/wide.hpp"

namespace tenon {
namespace {

/// `size_of(input, axis)` gives the symbols their values.
std::vector<Dim> evaluate_expressions(const Attributes& attributes,
                                      const std::function<Dim(size_t, int64_t)>& size_of) {
  const Shape& symbols = attributes.shape("symbols");
  const Ints& axes = attributes.integers("axes");
  const auto lookup = [&](const Dim& symbol) {
    const size_t input = std::find(symbols.begin(), symbols.end(), symbol) - symbols.begin();
    return size_of(input, axes.at(input));
  };
  std::vector<Dim> elements;
  for (const Dim& expression : attributes.shape("expressions")) {
    elements.push_back(expression.substitute(lookup));
  }
  return elements;
}

void dims_types(Inference& node) {
  node.set_dtype(0, static_cast<DType>(node.attributes().integer("dtype")));
}

void dims_shapes(Inference& node) {
  node.set_shape(0, to_shape(node.attributes().integers("dims")));
}

void dims_elements(Inference& node) {
  for (size_t input = 0; input < node.input_count(); ++input) {
    if (!node.has_shape(input)) {
      return;
    }
  }
  node.set_elements(0, evaluate_expressions(node.attributes(), [&](size_t input, int64_t axis) {
                      return node.shape(input).at(axis);
                    }));
}

void dims_kernel(const Call& call) {
  const auto size_of = [&](size_t input, int64_t axis) { return call.input(input).dim(axis); };
  narrow(to_integers(evaluate_expressions(call.attributes(), size_of)).value(), call.output());
}

}  // namespace

void add_dims_operator(OperatorSet& operators) {
  operators.add({
      .name = kDimsOperator,
      .inputs = {1, Arity::kMany},
      .attributes = {required_attribute<Ints>("axes"), required_attribute<Shape>("symbols"),
                     required_attribute<Shape>("expressions"), required_attribute<int64_t>("dtype"),
                     required_attribute<Ints>("dims")},
      .traits = kReadsOnlyShapes | kAnyRank,
      .types = dims_types,
      .shapes = dims_shapes,
      .elements = dims_elements,
      .kernel = dims_kernel,
  });
}

void SymbolSources::offer(Value* value) {
  if (!value->type.is_tensor() || !value->type.shape) {
    return;
  }
  const Shape& shape = *value->type.shape;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis].is_symbol()) {
      const Source source{value, axis, value->producer == nullptr};
      Source& known = sources_.try_emplace(shape[axis], source).first->second;
      known = known.exists() ? known : source;
    }
  }
}

Value* SymbolSources::materialize(Builder& builder, const std::vector<Dim>& elements,
                                  const Type& type) const {
  const Ints dims = type.static_dims().value();
  if (const std::optional<Ints> constants = to_integers(elements)) {
    return builder.constant(make_tensor(type.dtype, dims, *constants));
  }
  std::vector<Value*> inputs;
  Ints axes;
  Shape symbols;
  std::map<Dim, Dim, DimOrder> renamed;
  const auto rename = [&](const Dim& symbol) {
    if (!renamed.contains(symbol)) {
      const auto source = sources_.find(symbol);
      if (source == sources_.end() || !source->second.exists()) {
        fail(TENON_ERROR_UNSUPPORTED, "no value has the size {}", to_string(symbol));
      }
      inputs.push_back(source->second.value);
      axes.push_back(source->second.axis);
      symbols.push_back(Dim::symbol("d" + std::to_string(symbols.size())));
      renamed.emplace(symbol, symbols.back());
    }
    return renamed.at(symbol);
  };
  Shape expressions;
  for (const Dim& element : elements) {
    expressions.push_back(element.substitute(rename));
  }
  return builder.add(kDimsOperator, inputs,
                     {{"axes", axes},
                      {"symbols", symbols},
                      {"expressions", expressions},
                      {"dtype", static_cast<int64_t>(type.dtype)},
                      {"dims", dims}});
}

}  // namespace tenon
