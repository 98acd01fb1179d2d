// Activation functions. All are composite; those whose formula loses digits also have a kernel.
#include <cmath>
#include <numbers>

#include "ops/basic/elementwise.hpp"
#include "ops/basic/operators.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/building.hpp"
#include "ops/support/rules.hpp"

namespace tenon {
namespace {

constexpr double kGeluCubic = 0.044715;
constexpr double kGeluScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

/// A value under construction, so that a formula can be written as one.
struct Term {
  Term operator()(std::string_view op) const { return {builder, builder.add(op, {value})}; }
  Term operator()(std::string_view op, const Term& other) const {
    return {builder, builder.add(op, {value, other.value})};
  }
  Term operator()(std::string_view op, double number) const { return (*this)(op, like(number)); }

  Term like(double number) const { return {builder, scalar_like(builder, value, number)}; }
  Term choose(const Term& if_true, const Term& if_false) const {
    return {builder, builder.add("Where", {value, if_true.value, if_false.value})};
  }

  Builder& builder;
  Value* value;
};

Term elu_formula(const Term& x, double alpha, double input_scale) {
  const Term scaled = input_scale == 1 ? x : x("Mul", input_scale);
  const Term curve = scaled("Exp")("Sub", 1)("Mul", alpha);
  return x("Less", 0).choose(curve, x);
}

Term hard_sigmoid_formula(const Term& x, double alpha, double beta) {
  return x("Mul", alpha)("Add", beta)("Max", 0)("Min", 1);
}

Term gelu_formula(const Term& x, const Attributes& attributes) {
  if (attributes.text("approximate") == "none") {
    return x("Div", std::numbers::sqrt2)("Erf")("Add", 1)("Mul", x)("Mul", 0.5);
  }
  const Term cubic = x("Mul", x)("Mul", kGeluCubic)("Add", 1)("Mul", x);
  return cubic("Mul", kGeluScale)("Tanh")("Add", 1)("Mul", x)("Mul", 0.5);
}

Term softplus_formula(const Term& x, const Attributes& /*attributes*/) {
  const Term tail = x("Abs")("Neg")("Exp")("Add", 1)("Log");
  return x("Max", 0)("Add", tail);
}

Term shrink_formula(const Term& x, const Attributes& attributes) {
  const double bias = attributes.real("bias");
  const double limit = attributes.real("lambd");
  const Term lowered = x("Sub", bias);
  const Term raised = x("Add", bias);
  const Term upper = x("Greater", limit).choose(lowered, x.like(0));
  return x("Less", -limit).choose(raised, upper);
}

Term swish_formula(const Term& x, const Attributes& attributes) {
  const double alpha = attributes.real("alpha");
  return (alpha == 1 ? x : x("Mul", alpha))("Sigmoid")("Mul", x);
}

void sigmoid_kernel(const Call& call) {
  map_input<double>(call, [](double x) { return 1 / (1 + std::exp(-x)); });
}

void softplus_kernel(const Call& call) {
  map_input<double>(call,
                    [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); });
}

void elu_kernel(const Call& call) {
  const double alpha = call.attributes().real("alpha");
  map_input<double>(call, [alpha](double x) { return x < 0 ? alpha * std::expm1(x) : x; });
}

void gelu_kernel(const Call& call) {
  if (call.attributes().text("approximate") == "none") {
    map_input<double>(call, [](double x) { return 0.5 * x * std::erfc(-x / std::numbers::sqrt2); });
  } else {
    map_input<double>(call, [](double x) {
      return 0.5 * x * (1 + std::tanh(kGeluScale * (x + kGeluCubic * x * x * x)));
    });
  }
}

using Formula = Term (*)(const Term& x, const Attributes&);

struct Activation {
  const char* name;
  std::vector<AttributeSpec> attributes;
  Formula formula;
  Kernel kernel = nullptr;
  Types types = Types::kFloat;
};

std::vector<Activation> activations() {
  using Settings = const Attributes&;
  return {
      {"Celu",
       {{"alpha", 1.0F}},
       [](const Term& x, Settings settings) {
         return elu_formula(x, settings.real("alpha"), 1.0 / settings.real("alpha"));
       }},
      {"Elu",
       {{"alpha", 1.0F}},
       [](const Term& x, Settings settings) { return elu_formula(x, settings.real("alpha"), 1); },
       elu_kernel},
      {"Gelu", {{"approximate", std::string("none"), {"none", "tanh"}}}, gelu_formula, gelu_kernel},
      {"HardSigmoid",
       {{"alpha", 0.2F}, {"beta", 0.5F}},
       [](const Term& x, Settings settings) {
         return hard_sigmoid_formula(x, settings.real("alpha"), settings.real("beta"));
       }},
      {"HardSwish",
       {},
       [](const Term& x, Settings) { return hard_sigmoid_formula(x, 1.0 / 6, 0.5)("Mul", x); }},
      {"LeakyRelu",
       {{"alpha", 0.01F}},
       [](const Term& x, Settings settings) {
         return x("Less", 0).choose(x("Mul", settings.real("alpha")), x);
       }},
      {"Mish", {}, [](const Term& x, Settings) { return x("Softplus")("Tanh")("Mul", x); }},
      {"Selu",
       {{"alpha", 1.67326319F}, {"gamma", 1.05070102F}},
       [](const Term& x, Settings settings) {
         Value* elu = x.builder.add("Elu", {x.value}, {{"alpha", settings.real("alpha")}});
         return Term{x.builder, elu}("Mul", settings.real("gamma"));
       }},
      {"Shrink", {{"bias", 0.0F}, {"lambd", 0.5F}}, shrink_formula, nullptr, Types::kNumeric},
      {"Sigmoid",
       {},
       [](const Term& x, Settings) { return x("Neg")("Exp")("Add", 1)("Reciprocal"); },
       sigmoid_kernel},
      {"Softplus", {}, softplus_formula, softplus_kernel},
      {"Softsign", {}, [](const Term& x, Settings) { return x("Div", x("Abs")("Add", 1)); }},
      {"Swish", {{"alpha", 1.0F}}, swish_formula},
      {"ThresholdedRelu",
       {{"alpha", 1.0F}},
       [](const Term& x, Settings settings) {
         return x("Greater", settings.real("alpha")).choose(x, x.like(0));
       }},
  };
}

Patch patch_of(Formula formula) {
  return [formula](Builder& builder, const Node& node) -> Values {
    const Term x{builder, as_real(builder, node.input(0))};
    return {cast(builder, formula(x, node.attributes).value, node.output()->type.dtype)};
  };
}

Values decompose_relu(Builder& builder, const Node& node) {
  return {with_scalar(builder, "Max", node.input(0), 0)};
}

constexpr auto kPrelu = []<class T>(T x, T slope) {
  return x >= T{0} ? x : arithmetic::kMultiply(x, slope);
};

void prelu_shapes(Inference& node) {
  require_broadcasts_to(node, 1, node.shape(0));
  node.set_shape(0, node.shape(0));
}

Values decompose_prelu(Builder& builder, const Node& node) {
  const Term x{builder, node.input(0)};
  const Term slope{builder, node.input(1)};
  return {x("Less", 0).choose(x("Mul", slope), x).value};
}

}  // namespace

void add_activation_operators(OperatorSet& operators) {
  for (const Activation& entry : activations()) {
    operators.add({
        .name = entry.name,
        .attributes = entry.attributes,
        .types = same_types(entry.types),
        .kernel = entry.kernel,
        .decompose = patch_of(entry.formula),
    });
  }
  operators.add({
      .name = "Relu",
      .types = same_types(Types::kNumeric),
      .decompose = decompose_relu,
  });
  operators.add({
      .name = "PRelu",
      .inputs = {2},
      .types = same_types(Types::kNumeric),
      .shapes = prelu_shapes,
      .kernel = binary_kernel(kPrelu),
      .decompose = decompose_prelu,
  });
}

}  // namespace tenon
