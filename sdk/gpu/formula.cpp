#include "gpu/formula.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

enum class Domain { kFloats, kAny };

/// In `text`, $0, $1 and $2 are the inputs, $T is their value type and {name} is an attribute.
struct Formula {
  std::string_view op;
  Domain domain;
  std::string_view text;
};

constexpr Formula kFormulas[] = {
    {"Abs", Domain::kAny, "absolute($0)"},
    {"Acos", Domain::kFloats, "arc_cosine($0)"},
    {"Acosh", Domain::kFloats, "area_cosine($0)"},
    {"Add", Domain::kAny, "add($0, $1)"},
    {"And", Domain::kAny, "$0 && $1"},
    {"Asin", Domain::kFloats, "arc_sine($0)"},
    {"Asinh", Domain::kFloats, "area_sine($0)"},
    {"Atan", Domain::kFloats, "arc_tangent($0)"},
    {"Atanh", Domain::kFloats, "area_tangent($0)"},
    {"BitShift", Domain::kAny, "shift_left($0, $1)"},
    {"BitwiseAnd", Domain::kAny, "$0 & $1"},
    {"BitwiseNot", Domain::kAny, "~$0"},
    {"BitwiseOr", Domain::kAny, "$0 | $1"},
    {"BitwiseXor", Domain::kAny, "$0 ^ $1"},
    {"Cast", Domain::kAny, "$0"},
    {"Ceil", Domain::kFloats, "ceil($0)"},
    {"Celu", Domain::kFloats, "$0 < 0.0 ? {alpha} * exp_minus_1($0 / {alpha}) : $0"},
    {"Clip", Domain::kAny, "minimum(maximum($0, $1), $2)"},
    {"Cos", Domain::kFloats, "shifted_sine($0, 1)"},
    {"Cosh", Domain::kFloats, "hyperbolic_cosine($0)"},
    {"Div", Domain::kAny, "divide($0, $1)"},
    {"Elu", Domain::kFloats, "$0 < 0.0 ? {alpha} * exp_minus_1($0) : $0"},
    {"Equal", Domain::kAny, "$0 == $1"},
    {"Erf", Domain::kFloats, "error_function($0)"},
    {"Exp", Domain::kFloats, "exponential($0)"},
    {"Floor", Domain::kFloats, "floor($0)"},
    {"Gelu", Domain::kFloats, "0.5 * $0 * complementary_erf(-0.70710678 * $0)"},
    {"Greater", Domain::kAny, "less($1, $0)"},
    {"GreaterOrEqual", Domain::kAny, "less_or_equal($1, $0)"},
    {"HardSigmoid", Domain::kFloats, "minimum(maximum({alpha} * $0 + {beta}, 0.0), 1.0)"},
    {"HardSwish", Domain::kFloats, "$0 * clamp($0 * (1.0 / 6.0) + 0.5, 0.0, 1.0)"},
    {"IsNaN", Domain::kFloats, "is_nan($0)"},
    {"LeakyRelu", Domain::kFloats, "$0 < 0.0 ? {alpha} * $0 : $0"},
    {"Less", Domain::kAny, "less($0, $1)"},
    {"LessOrEqual", Domain::kAny, "less_or_equal($0, $1)"},
    {"Log", Domain::kFloats, "logarithm($0)"},
    {"Max", Domain::kAny, "maximum($0, $1)"},
    {"Min", Domain::kAny, "minimum($0, $1)"},
    {"Mish", Domain::kFloats, "$0 * hyperbolic_tangent(softplus($0))"},
    {"Mod", Domain::kAny, "modulo($0, $1)"},
    {"Mul", Domain::kAny, "multiply($0, $1)"},
    {"Neg", Domain::kAny, "negate($0)"},
    {"Not", Domain::kAny, "!$0"},
    {"Or", Domain::kAny, "$0 || $1"},
    {"PRelu", Domain::kAny, "less($0, $T(0)) ? multiply($0, $1) : $0"},
    {"Pow", Domain::kAny, "power($0, $1)"},
    {"Reciprocal", Domain::kFloats, "1.0 / $0"},
    {"Relu", Domain::kAny, "maximum($0, $T(0))"},
    {"Round", Domain::kFloats, "roundEven($0)"},
    {"Sigmoid", Domain::kFloats, "logistic($0)"},
    {"Sign", Domain::kAny, "signum($0)"},
    {"Sin", Domain::kFloats, "shifted_sine($0, 0)"},
    {"Sinh", Domain::kFloats, "hyperbolic_sine($0)"},
    {"Softplus", Domain::kFloats, "softplus($0)"},
    {"Softsign", Domain::kFloats, "$0 / (1.0 + abs($0))"},
    {"Sqrt", Domain::kFloats, "square_root($0)"},
    {"Sub", Domain::kAny, "subtract($0, $1)"},
    {"Swish", Domain::kFloats, "$0 * logistic({alpha} * $0)"},
    {"Tan", Domain::kFloats, "shifted_sine($0, 0) / shifted_sine($0, 1)"},
    {"Tanh", Domain::kFloats, "hyperbolic_tangent($0)"},
    {"Where", Domain::kAny, "$0 ? $1 : $2"},
    {"Xor", Domain::kAny, "$0 != $1"},
};

const Formula* find_formula(Node node) {
  const auto* found = std::find_if(std::begin(kFormulas), std::end(kFormulas),
                                   [node](const Formula& formula) { return node.is(formula.op); });
  return found != std::end(kFormulas) ? found : nullptr;
}

/// The table's formula, or the variant that the node's attributes and types choose.
std::string formula_text(Node node) {
  const DType dtype = node.input(0).dtype();
  if (node.is("Cast")) {
    return converted(dtype, node.output().dtype(), "$0");
  }
  if (node.is("Clip")) {
    const std::string raised = node.input(1) ? "maximum($0, $1)" : "$0";
    return node.input(2) ? "minimum(" + raised + ", $2)" : raised;
  }
  if (node.is("Pow")) {
    const DType exponent = is_float(dtype) ? DType::kFloat32 : DType::kInt64;
    return "power($0, " + converted(node.input(1).dtype(), exponent, "$1") + ")";
  }
  if (node.is("Gelu") && node.text("approximate") == "tanh") {
    return "$0 * logistic(1.59576912 * ($0 + 0.044715 * $0 * $0 * $0))";
  }
  if (node.is("Mod") && node.integer("fmod") != 0) {
    return "remainder_of($0, $1)";
  }
  if (node.is("BitShift") && node.text("direction") == "RIGHT") {
    return "shift_right($0, $1)";
  }
  return std::string(find_formula(node)->text);
}

std::string expression_of(Node node, const std::vector<std::string>& inputs) {
  const std::string text = formula_text(node);
  std::string expression;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '$') {
      const char name = text[++at];
      expression += name == 'T' ? value_type(node.input(0).dtype()) : inputs[name - '0'];
    } else if (text[at] == '{') {
      const size_t end = text.find('}', at);
      expression += float_literal(node.real(text.substr(at + 1, end - at - 1)));
      at = end;
    } else {
      expression += text[at];
    }
  }
  return expression;
}

/// Round numbers, such as Clip's bounds, are built into kernels. Learnt ones would give every layer
/// a pipeline of its own.
std::optional<float> round_scalar(Operand operand) {
  if (!operand.is_constant() || operand.dtype() != DType::kFloat32 ||
      element_count(operand.dims()) != 1) {
    return std::nullopt;
  }
  const float value = OpenConstant(operand).elements<const float>()[0];
  return 2 * value == std::trunc(2 * value) ? std::optional(value) : std::nullopt;
}

/// Zero is no factor, since a compiler would take NaN * 0 for 0.
bool is_built_in(Node node, Operand operand) {
  const std::optional<float> value = round_scalar(operand);
  return value && (*value != 0 || !(node.is("Mul") || node.is("Div") || node.is("PRelu")));
}

std::optional<size_t> place_among(const std::vector<Operand>& operands, Operand operand) {
  const auto found = std::find(operands.begin(), operands.end(), operand);
  return found != operands.end() ? std::optional<size_t>(found - operands.begin()) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> elementwise_operators() {
  std::vector<std::string_view> names;
  for (const Formula& formula : kFormulas) {
    names.push_back(formula.op);
  }
  return names;
}

Refusal claim_elementwise(Node node) {
  const Formula* formula = find_formula(node);
  if (formula == nullptr) {
    return "it is not elementwise";
  }
  if ((node.is("Max") || node.is("Min")) && node.input_count() != 2) {
    return "the kernel takes two inputs";
  }
  const DType dtype = node.input(0).dtype();
  const bool needs_floats =
      formula->domain == Domain::kFloats || (node.is("Pow") && is_float(node.input(1).dtype()));
  if (needs_floats && !is_float(dtype)) {
    return "no kernel for " + std::string(name_of(dtype));
  }
  if (node.is("Cast") && is_float(dtype) && node.output().dtype() == DType::kUint64) {
    return "no kernel from floats to uint64";
  }
  return claim_types(node, is_computable);
}

void Chain::add_argument(Operand operand) {
  if (!place_among(arguments_, operand)) {
    arguments_.push_back(operand);
    types_.push_back(operand.dtype());
  }
}

std::vector<Operand> Chain::new_arguments(Node node) const {
  std::vector<Operand> inputs = data_inputs(node);
  std::erase_if(inputs, [&](Operand input) {
    return place_among(arguments_, input) || place_among(results_, input) ||
           is_built_in(node, input);
  });
  return inputs;
}

std::string Chain::value_of(Compiler& compiler, Node node, Operand operand) {
  if (is_built_in(node, operand)) {
    compiler.consume(operand);
    return float_literal(*round_scalar(operand));
  }
  if (const std::optional<size_t> step = place_among(results_, operand)) {
    return "r" + std::to_string(*step);
  }
  add_argument(operand);
  return "a" + std::to_string(*place_among(arguments_, operand));
}

void Chain::append(Compiler& compiler, Node node) {
  std::vector<std::string> inputs;
  for (size_t slot = 0; slot < node.input_count(); ++slot) {
    inputs.push_back(node.input(slot) ? value_of(compiler, node, node.input(slot)) : "");
  }
  // Each result passes through its cell, so that narrow types round and wrap at every step.
  const DType dtype = node.output().dtype();
  const bool saturates = node.is("Cast") && bits_of(dtype) == 8 && node.integer("saturate") != 0 &&
                         dtype != node.input(0).dtype();
  const std::string step = std::to_string(results_.size());
  statements_ += "  " + cell_type(dtype) + " c" + step + " = " +
                 cell_of_value(dtype, expression_of(node, inputs), saturates) + ";\n";
  statements_ +=
      "  " + value_type(dtype) + " r" + step + " = " + value_of_cell(dtype, "c" + step) + ";\n";
  results_.push_back(node.output());
  types_.push_back(dtype);
}

void Chain::add_to(KernelSpec& spec) const {
  include_values(spec, DType::kFloat32);
  for (const DType dtype : types_) {
    include_values(spec, dtype);
  }
  const bool is_empty = results_.empty();
  std::string text = cell_type((is_empty ? arguments_ : results_).back().dtype()) + " chain(";
  for (size_t index = 0; index < arguments_.size(); ++index) {
    text += index > 0 ? ", " : "";
    text += value_type(arguments_[index].dtype()) + " a" + std::to_string(index);
  }
  const std::string last = is_empty ? "a0" : "c" + std::to_string(results_.size() - 1);
  spec.include(text + ") {\n" + statements_ + "  return " + last + ";\n}\n");
}

}  // namespace tenon::gpu
