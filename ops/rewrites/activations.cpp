// Recognises activations of the form x * gate(x). Exporters group and order the arithmetic in many
// ways, so it is compared as products and polynomials, not node by node.
#include <algorithm>
#include <array>
#include <numbers>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/rewrite.hpp"

namespace tenon {
namespace {

/// Deeper than any spelling of these formulas.
constexpr int kFormulaDepth = 6;

/// Coefficients, from the constant term up.
using Cubic = std::array<double, 4>;

std::optional<Cubic> cubic_product(const Cubic& left, const Cubic& right) {
  Cubic result{};
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = 0; j < right.size(); ++j) {
      if (i + j < result.size()) {
        result[i + j] += left[i] * right[j];
      } else if (left[i] != 0 && right[j] != 0) {
        return std::nullopt;
      }
    }
  }
  return result;
}

/// `value` as a polynomial in x.
std::optional<Cubic> as_cubic(const Value* value, const Value* x, int depth = kFormulaDepth) {
  if (value == x) {
    return Cubic{0, 1};
  }
  if (const std::optional<double> number = number_beside(value, x)) {
    return Cubic{*number};
  }
  const Node* node = inner_node(value);
  if (node == nullptr || node->inputs.size() != 2 || node->input(0) == nullptr || depth == 0) {
    return std::nullopt;
  }
  std::optional<Cubic> left = as_cubic(node->input(0), x, depth - 1);
  const std::optional<Cubic> right = left ? as_cubic(node->input(1), x, depth - 1) : std::nullopt;
  if (!right) {
    return std::nullopt;
  }
  if (node->is("Add")) {
    std::transform(left->begin(), left->end(), right->begin(), left->begin(), std::plus<>());
    return left;
  }
  if (const std::optional<WithNumber> scaling = as_scaling(*node); scaling && node->is("Div")) {
    return cubic_product(*left, {scaling->number});
  }
  if (node->is("Pow") && (right == Cubic{2} || right == Cubic{3})) {
    const std::optional<Cubic> square = cubic_product(*left, *left);
    return square && right == Cubic{3} ? cubic_product(*square, *left) : square;
  }
  return node->is("Mul") ? cubic_product(*left, *right) : std::nullopt;
}

bool is_cubic_in(const Value* value, const Value* x, const Cubic& expected) {
  const std::optional<Cubic> found = as_cubic(value, x);
  const auto agree = [x](double left, double right) {
    return is_about(left, right, x->type.dtype);
  };
  return found && std::equal(found->begin(), found->end(), expected.begin(), agree);
}

/// A number times some tensors.
struct Factors {
  void multiply_by(Value* value, int depth) {
    const Node* node = depth > 0 ? inner_node(value) : nullptr;
    if (node == nullptr || !take_apart(*node, depth - 1)) {
      tensors.push_back(value);
    }
  }

  bool take_apart(const Node& node, int depth) {
    if (const std::optional<WithNumber> scaling = as_scaling(node)) {
      coefficient *= scaling->number;
      multiply_by(scaling->tensor, depth);
      return true;
    }
    if (node.is("Mul")) {
      multiply_by(node.input(0), depth);
      multiply_by(node.input(1), depth);
      return true;
    }
    return false;
  }

  double coefficient = 1;
  Values tensors;
};

/// coefficient * x * gate.
struct Gated {
  bool has_coefficient(double expected) const {
    return is_about(coefficient, expected, x->type.dtype);
  }

  double coefficient;
  Value* x;
  const Node& gate;
};

Value* as_gelu(Builder& builder, const Gated& gated) {
  const std::optional<WithNumber> sum =
      gated.gate.is("Add") ? split_number(gated.gate) : std::nullopt;
  if (!sum || !gated.has_coefficient(0.5 / sum->number)) {
    return nullptr;
  }
  Factors term;
  term.multiply_by(sum->tensor, kFormulaDepth);
  if (term.tensors.size() != 1 || term.coefficient != sum->number) {
    return nullptr;
  }
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubicTerm = 0.044715;
  const Node* erf = inner_node(term.tensors[0], "Erf");
  if (erf != nullptr && is_cubic_in(erf->input(0), gated.x, {0, 1 / std::numbers::sqrt2})) {
    return builder.add("Gelu", {gated.x});
  }
  const Node* tanh = inner_node(term.tensors[0], "Tanh");
  if (tanh != nullptr &&
      is_cubic_in(tanh->input(0), gated.x, {0, kSlope, 0, kSlope * kCubicTerm})) {
    return builder.add("Gelu", {gated.x}, {{"approximate", std::string("tanh")}});
  }
  return nullptr;
}

Value* as_swish(Builder& builder, const Gated& gated) {
  if (!gated.gate.is("Sigmoid") || gated.coefficient != 1) {
    return nullptr;
  }
  const auto alpha =
      static_cast<float>(as_cubic(gated.gate.input(0), gated.x).value_or(Cubic{})[1]);
  if (!is_cubic_in(gated.gate.input(0), gated.x, {0, alpha})) {
    return nullptr;
  }
  return builder.add("Swish", {gated.x}, {{"alpha", alpha}});
}

Value* as_hard_swish(Builder& builder, const Gated& gated) {
  const Node& gate = gated.gate;
  const DType dtype = gated.x->type.dtype;
  bool matches = false;
  if (gate.is("HardSigmoid")) {
    matches = gate.input(0) == gated.x && gated.coefficient == 1 &&
              is_about(gate.attributes.real("alpha"), 1.0 / 6, dtype) &&
              gate.attributes.real("beta") == 0.5F;
  } else if (gate.is("Clip") && single_number(gate.input(1)) == 0.0) {
    const double top = single_number(gate.input(2)).value_or(0);
    matches = top > 0 && gated.has_coefficient(1 / top) &&
              is_cubic_in(gate.input(0), gated.x, {top / 2, top / 6});
  }
  return matches ? builder.add("HardSwish", {gated.x}) : nullptr;
}

template <Value* (*Recognise)(Builder&, const Gated&)>
Values fuse_gated(Patcher& patcher, const Node& node) {
  Factors factors;
  if (!is_float(node.output()->type.dtype) || !factors.take_apart(node, 2) ||
      factors.tensors.size() != 2) {
    return {};
  }
  for (const size_t side : {0U, 1U}) {
    if (const Node* gate = inner_node(factors.tensors[side])) {
      if (Value* y = Recognise(patcher, {factors.coefficient, factors.tensors[1 - side], *gate})) {
        return {y};
      }
    }
  }
  return {};
}

}  // namespace

Rewrites activation_rewrites() {
  return {
      {"recognise Gelu", {"Mul", "Div"}, fuse_gated<as_gelu>},
      {"recognise Swish", {"Mul"}, fuse_gated<as_swish>},
      {"recognise HardSwish", {"Mul", "Div"}, fuse_gated<as_hard_swish>},
  };
}

}  // namespace tenon
