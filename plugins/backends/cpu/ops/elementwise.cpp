// Operators that compute each element on its own. A run of them becomes one kernel.
#include "cpu/ops/elementwise.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "cpu/engine/compiler.hpp"
#include "cpu/ops/activation.hpp"
#include "cpu/ops/element_chain.hpp"
#include "cpu/ops/quantisation.hpp"
#include "tenon/numeric.hpp"

namespace tenon::cpu {
namespace {

/// One operation of a chain. A null operand stands for the result of the one before.
struct Link {
  ElementFunction function;
  std::vector<Operand> inputs;
};

/// An operator that is one operation, or that operation folded over any number of inputs.
struct DirectOperator {
  std::string_view name;
  ElementOp op;
  bool swaps_inputs = false;
};

constexpr DirectOperator kDirectOperators[] = {
    {"Abs", ElementOp::kAbs},
    {"Add", ElementOp::kAdd},
    {"And", ElementOp::kMin},
    {"Atan", ElementOp::kAtan},
    {"Ceil", ElementOp::kCeil},
    {"Cos", ElementOp::kCos},
    {"Div", ElementOp::kDiv},
    {"Equal", ElementOp::kEqual},
    {"Erf", ElementOp::kErf},
    {"Exp", ElementOp::kExp},
    {"Floor", ElementOp::kFloor},
    {"Greater", ElementOp::kLess, true},
    {"GreaterOrEqual", ElementOp::kLessOrEqual, true},
    {"IsNaN", ElementOp::kIsNaN},
    {"Less", ElementOp::kLess},
    {"LessOrEqual", ElementOp::kLessOrEqual},
    {"Log", ElementOp::kLog},
    {"Mish", ElementOp::kMish},
    {"Mul", ElementOp::kMul},
    {"Neg", ElementOp::kNeg},
    {"Not", ElementOp::kNot},
    {"Or", ElementOp::kMax},
    {"PRelu", ElementOp::kPRelu},
    {"Reciprocal", ElementOp::kReciprocal},
    {"Round", ElementOp::kRound},
    {"Sign", ElementOp::kSign},
    {"Sin", ElementOp::kSin},
    {"Softplus", ElementOp::kSoftplus},
    {"Softsign", ElementOp::kSoftsign},
    {"Sqrt", ElementOp::kSqrt},
    {"Sub", ElementOp::kSub},
    {"Where", ElementOp::kWhere},
    {"Xor", ElementOp::kUnequal},
};

// Those that Lowering::lower knows by name, or as activations.
constexpr std::string_view kLoweredOperators[] = {
    "Cast",  "Celu",      "Clip",    "Elu",  "Gelu",  "HardSigmoid", "HardSwish",
    "IsInf", "LeakyRelu", "Max",     "Mean", "Min",   "Mod",         "Pow",
    "Relu",  "Selu",      "Sigmoid", "Sum",  "Swish", "Tanh",        "ThresholdedRelu"};

/// Turns one node into links.
class Lowering {
 public:
  /// Empty when there is no kernel for the node.
  static std::vector<Link> links_of(Node node, Isa isa) {
    Lowering lowering(node, isa);
    lowering.lower();
    return lowering.complete_ ? std::move(lowering.links_) : std::vector<Link>();
  }

 private:
  using enum ElementOp;

  Lowering(Node node, Isa isa) : node_(node), isa_(isa), x_(node.input(0)) {}

  void lower() {
    const auto* direct = std::find_if(std::begin(kDirectOperators), std::end(kDirectOperators),
                                      [this](const auto& entry) { return node_.is(entry.name); });
    if (direct != std::end(kDirectOperators)) {
      std::vector<Operand> inputs = all_inputs();
      if (direct->swaps_inputs) {
        std::swap(inputs[0], inputs[1]);
      }
      add(direct->op, inputs);
    } else if (const std::optional<Activation> activation = activation_of(node_)) {
      links_.push_back({{nullptr, *activation}, {x_}});
    } else if (const std::optional<Quantisation> quantisation = Quantisation::of(node_)) {
      add_conversion(*quantisation);
    } else if (node_.is("Cast")) {
      add_cast();
    } else if (node_.is("Clip")) {
      add_clip();
    } else if (node_.is("Pow")) {
      add_power();
    } else if (node_.is("Mod")) {
      add(node_.integer("fmod") != 0 ? kRemainder : kModulo, all_inputs());
    } else if (node_.is("Max") || node_.is("Min")) {
      add_fold(node_.is("Max") ? kMax : kMin);
    } else if (node_.is("Sum") || node_.is("Mean")) {
      add_fold(kAdd);
      if (node_.is("Mean")) {
        add(kShare, {Operand()}, static_cast<float>(node_.input_count()));
      }
    } else if (node_.is("Elu") || node_.is("Selu")) {
      add(kSelu, {x_}, node_.real("alpha"), node_.is("Selu") ? node_.real("gamma") : 1);
    } else if (node_.is("Celu") || node_.is("ThresholdedRelu")) {
      add(node_.is("Celu") ? kCelu : kThresholdedRelu, {x_}, node_.real("alpha"));
    } else if (node_.is("IsInf")) {
      const float never = std::numeric_limits<float>::quiet_NaN();
      add(kIsInf, {x_}, node_.integer("detect_negative") != 0 ? -kInfinity : never,
          node_.integer("detect_positive") != 0 ? kInfinity : never);
    }
  }

  std::vector<Operand> all_inputs() const {
    return {node_.raw()->inputs, node_.raw()->inputs + node_.input_count()};
  }

  void add(ElementKernel kernel, std::vector<Operand> inputs, float alpha = 0, float beta = 0) {
    complete_ = complete_ && kernel != nullptr;
    const Activation constants{.alpha = alpha, .beta = beta};
    links_.push_back({{kernel, constants, node_.output().dtype()}, std::move(inputs)});
  }

  void add(ElementOp op, std::vector<Operand> inputs, float alpha = 0, float beta = 0) {
    const DType dtype = (op == kWhere ? node_.output() : x_).dtype();
    add(element_kernel(isa_, op, dtype), std::move(inputs), alpha, beta);
  }

  void add_cast() { add(cast_kernel(isa_, x_.dtype(), node_.output().dtype()), {x_}); }

  void add_conversion(const Quantisation& quantisation) {
    const QuantiseKernels& kernels = quantise_kernels(isa_);
    const ByteConversions& type =
        quantisation.bytes.dtype() == DType::kInt8 ? kernels.int8 : kernels.uint8;
    add(quantisation.bytes == x_ ? type.dequantise : type.quantise, {x_}, quantisation.scale,
        static_cast<float>(quantisation.zero_point));
  }

  void add_fold(ElementOp op) {
    if (node_.input_count() == 1) {
      add_cast();
    }
    for (size_t index = 1; index < node_.input_count(); ++index) {
      add(op, {index == 1 ? x_ : Operand(), node_.input(index)});
    }
  }

  void add_clip() {
    if (const Operand low = node_.input(1)) {
      add(kMax, {x_, low});
    } else {
      add_cast();
    }
    if (const Operand high = node_.input(2)) {
      add(kMin, {Operand(), high});
    }
  }

  void add_power() {
    constexpr std::pair<double, ElementOp> kPowers[] = {
        {2, kSquare}, {3, kCube}, {0.5, kPowHalf}, {-1, kReciprocal}};
    const Operand exponent = node_.input(1);
    if (exponent.is_constant() && element_count(exponent.dims()) == 1) {
      const OpenConstant constant(exponent);
      const auto value = read_element<double>(constant.dtype(), constant.data(), 0);
      for (const auto& [power, op] : kPowers) {
        if (value == power) {
          return add(op, {x_});
        }
      }
    }
    complete_ = exponent.dtype() == x_.dtype();
    add(kPow, {x_, exponent});
  }

  Node node_;
  Isa isa_;
  Operand x_;
  std::vector<Link> links_;
  bool complete_ = true;
};

Refusal claim_elementwise(Node node) {
  if (!Lowering::links_of(node, Isa::kPortable).empty()) {
    return std::nullopt;
  }
  std::string types;
  for_each_operand(node, [&](Operand operand) {
    types += (types.empty() ? "" : ", ") + std::string(name_of(operand.dtype()));
  });
  return "no kernel for the types " + types;
}

/// Whether an integer kernel may want the reader: a DequantizeLinear can begin a group, and the Mul
/// of converted sums by this result can end a product.
bool belongs_to_integers(const Compiler& compiler, Node reader, Operand result) {
  if (!reader.is("Mul")) {
    return reader.is("DequantizeLinear");
  }
  const std::optional<Node> other =
      compiler.pending_writer(reader.input(reader.input(0) == result ? 1 : 0));
  return other && other->is("Cast") && other->input(0).dtype() == DType::kInt32;
}

/// Appends the node that alone reads `result`, if it can take that straight from the chain.
bool extend_chain(Compiler& compiler, std::vector<Link>& chain, Operand& result) {
  const std::optional<Node> reader = compiler.sole_reader(result);
  std::vector<Link> links =
      reader ? Lowering::links_of(*reader, compiler.isa()) : std::vector<Link>();
  if (links.empty() || belongs_to_integers(compiler, *reader, result)) {
    return false;
  }
  std::vector<Operand>& inputs = links.front().inputs;
  const auto use = std::find(inputs.begin(), inputs.end(), result);
  if (use == inputs.end()) {
    return false;
  }
  *use = Operand();
  chain.insert(chain.end(), links.begin(), links.end());
  compiler.absorb(*reader);
  result = reader->output();
  return true;
}

const struct ElementwiseFamily {
  ElementwiseFamily() {
    for (const DirectOperator& direct : kDirectOperators) {
      add(direct.name);
    }
    for (const std::string_view name : kLoweredOperators) {
      add(name);
    }
  }

  static Family add(std::string_view name) {
    return {{name, claim_elementwise, compile_elementwise}};
  }
} kElementwiseFamily;

}  // namespace

Kernel compile_elementwise(Compiler& compiler, Node node) {
  std::vector<Link> links = Lowering::links_of(node, compiler.isa());
  Operand result = node.output();
  while (extend_chain(compiler, links, result)) {
  }
  const char* name = result == node.output() ? "elementwise" : "elementwise_chain";
  return [links = std::move(links), result, name](Binder& binder) {
    ElementChain chain(binder);
    std::array<Tensor, ElementRun::kMaxInputs> tensors;
    for (const Link& link : links) {
      std::array<const Tensor*, ElementRun::kMaxInputs> inputs{};
      for (size_t slot = 0; slot < link.inputs.size(); ++slot) {
        if (link.inputs[slot]) {
          tensors[slot] = binder.input(link.inputs[slot]);
          inputs[slot] = &tensors[slot];
        }
      }
      chain.then(link.function, std::span(inputs).first(link.inputs.size()));
    }
    chain.finish(result, name);
  };
}

}  // namespace tenon::cpu
