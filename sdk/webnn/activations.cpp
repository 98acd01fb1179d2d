// Activation functions, as operators and as objects for the recurrent operators.
#include "webnn/activations.hpp"

namespace tenon::webnn {
namespace {

long double exact(const Number& number) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, number.value);
}

Operand clamped(const Lowering& call, const Operand& x, const ClampOptions& bounds) {
  const long double low = exact(bounds.min_value);
  const long double high = exact(bounds.max_value);
  call.require(!(low > high), "options.minValue is {}, which is more than options.maxValue, {}",
               low, high);
  // NaN is no bound either.
  const DType dtype = x.data_type();
  return call.elementwise("Clip",
                          {x, low > -INFINITY ? call.scalar(dtype, bounds.min_value) : Operand(),
                           high < INFINITY ? call.scalar(dtype, bounds.max_value) : Operand()});
}

Operand affine(const Lowering& call, const Operand& x, double alpha, double beta) {
  // In float32, so that float16 is rounded once.
  const DType wide = DType::kFloat32;
  const Operand product = call.elementwise("Mul", {call.cast(x, wide), call.scalar(wide, alpha)});
  return call.cast(call.elementwise("Add", {product, call.scalar(wide, beta)}), x.data_type());
}

Operand activated(const Lowering& call, const Activation& activation, const Operand& input,
                  Types types = kFloats) {
  call.check(input, "input", types);
  return activate(call, activation, input);
}

}  // namespace

const detail::Formula& detail::Formula::of(const Activation& activation) {
  return activation.formula_;
}

Operand activate(const Lowering& call, const Activation& activation, const Operand& x) {
  const detail::Formula& formula = detail::Formula::of(activation);
  std::vector<Attribute> attributes;
  for (const auto& [name, value] : {std::pair("alpha", formula.alpha), {"beta", formula.beta}}) {
    if (value) {
      call.check_finite(*value, fmt::format("options.{}", name));
      attributes.emplace_back(name, *value);
    }
  }
  if (formula.op == "Clip") {
    return clamped(call, x, formula.bounds);
  }
  if (formula.op == "Affine") {
    return affine(call, x, *formula.alpha, *formula.beta);
  }
  if (formula.op == "Softmax") {
    call.check_axis(formula.axis, "axis", x.rank());
    return call.add("Softmax", {x}, {{"axis", formula.axis}});
  }
  return call.elementwise(formula.op, {x}, attributes);
}

Activation Activation::clamp(const ClampOptions& options) {
  return Activation(Formula{.op = "Clip", .bounds = options});
}

Activation Activation::elu(const EluOptions& options) {
  return Activation(Formula{"Elu", options.alpha});
}

Activation Activation::gelu() {
  return Activation(Formula{"Gelu"});
}

Activation Activation::hard_sigmoid(const HardSigmoidOptions& options) {
  return Activation(Formula{"HardSigmoid", options.alpha, options.beta});
}

Activation Activation::hard_swish() {
  return Activation(Formula{"HardSwish"});
}

Activation Activation::leaky_relu(const LeakyReluOptions& options) {
  return Activation(Formula{"LeakyRelu", options.alpha});
}

Activation Activation::linear(const LinearOptions& options) {
  return Activation(Formula{"Affine", options.alpha, options.beta});
}

Activation Activation::relu() {
  return Activation(Formula{"Relu"});
}

Activation Activation::sigmoid() {
  return Activation(Formula{"Sigmoid"});
}

Activation Activation::softplus() {
  return Activation(Formula{"Softplus"});
}

Activation Activation::softsign() {
  return Activation(Formula{"Softsign"});
}

Activation Activation::tanh() {
  return Activation(Formula{"Tanh"});
}

Activation Activation::softmax(int64_t axis) {
  return Activation(Formula{.op = "Softmax", .axis = axis});
}

Operand GraphBuilder::clamp(const Operand& input, const ClampOptions& options) {
  return activated({*draft_, "clamp", options.label}, Activation::clamp(options), input, kAnyType);
}

Operand GraphBuilder::elu(const Operand& input, const EluOptions& options) {
  return activated({*draft_, "elu", options.label}, Activation::elu(options), input);
}

Operand GraphBuilder::gelu(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "gelu", options.label}, Activation::gelu(), input);
}

Operand GraphBuilder::hard_sigmoid(const Operand& input, const HardSigmoidOptions& options) {
  return activated({*draft_, "hardSigmoid", options.label}, Activation::hard_sigmoid(options),
                   input);
}

Operand GraphBuilder::hard_swish(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "hardSwish", options.label}, Activation::hard_swish(), input);
}

Operand GraphBuilder::leaky_relu(const Operand& input, const LeakyReluOptions& options) {
  return activated({*draft_, "leakyRelu", options.label}, Activation::leaky_relu(options), input);
}

Operand GraphBuilder::linear(const Operand& input, const LinearOptions& options) {
  return activated({*draft_, "linear", options.label}, Activation::linear(options), input);
}

Operand GraphBuilder::relu(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "relu", options.label}, Activation::relu(), input, kSigned);
}

Operand GraphBuilder::sigmoid(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "sigmoid", options.label}, Activation::sigmoid(), input);
}

Operand GraphBuilder::softplus(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "softplus", options.label}, Activation::softplus(), input);
}

Operand GraphBuilder::softsign(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "softsign", options.label}, Activation::softsign(), input);
}

Operand GraphBuilder::tanh(const Operand& input, const OperatorOptions& options) {
  return activated({*draft_, "tanh", options.label}, Activation::tanh(), input);
}

Operand GraphBuilder::softmax(const Operand& input, int64_t axis, const OperatorOptions& options) {
  return activated({*draft_, "softmax", options.label}, Activation::softmax(axis), input);
}

Operand GraphBuilder::softmax(const Operand& input) {
  const Lowering call(*draft_, "softmax", {});
  call.check(input, "input", kFloats, {2, 2});
  return activate(call, Activation::softmax(1), input);
}

Operand GraphBuilder::prelu(const Operand& input, const Operand& slope,
                            const OperatorOptions& options) {
  const Lowering call(*draft_, "prelu", options.label);
  call.check(input, "input", kSigned);
  call.check(slope, "slope", input.data_type());
  const Sizes shape = call.broadcast(input.shape(), "input", slope.shape(), "slope");
  return call.elementwise("PRelu", {call.expand(input, shape), slope});
}

}  // namespace tenon::webnn
