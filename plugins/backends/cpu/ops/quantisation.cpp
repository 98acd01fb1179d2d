// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. A DequantizeLinear comes first in its
// group, so it is compiled into the group's kernel. Outside one, the first two are elementwise.
#include "cpu/ops/quantisation.hpp"

#include <cmath>

#include "cpu/ops/byte_operators.hpp"
#include "cpu/ops/elementwise.hpp"
#include "cpu/ops/integer_layer.hpp"
#include "tenon/numeric.hpp"

namespace tenon::cpu {

template <class T>
std::vector<T> constant_values(Operand constant) {
  if (!constant) {
    return {0};
  }
  const OpenConstant open(constant);
  std::vector<T> values(open.size());
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = read_element<T>(open.dtype(), open.data(), index);
  }
  return values;
}

template std::vector<float> constant_values(Operand constant);
template std::vector<int32_t> constant_values(Operand constant);

bool is_constant_list(Operand operand, int64_t channels) {
  return !operand || (operand.is_constant() && operand.rank() <= 1 &&
                      (operand.rank() == 0 || operand.dim(0) == 1 || operand.dim(0) == channels));
}

std::optional<Quantisation> Quantisation::of(Operand bytes, Operand scale, Operand zero_point) {
  if (!is_byte(bytes) || scale.dtype() != DType::kFloat32 || !is_constant_list(scale) ||
      !is_constant_list(zero_point)) {
    return std::nullopt;
  }
  const float step = constant_values<float>(scale).front();
  if (!std::isnormal(step) || step < 0) {
    return std::nullopt;
  }
  return Quantisation{bytes, step, constant_values<int32_t>(zero_point).front()};
}

std::optional<Quantisation> Quantisation::of(Node node) {
  const bool quantises = node.is("QuantizeLinear");
  if (!quantises && !node.is("DequantizeLinear")) {
    return std::nullopt;
  }
  const Operand reals = quantises ? node.input(0) : node.output();
  const int64_t precision = quantises ? node.integer("precision") : 0;
  if (reals.dtype() != DType::kFloat32 ||
      (precision != 0 && precision != static_cast<int64_t>(DType::kFloat32))) {
    return std::nullopt;
  }
  return of(quantises ? node.output() : node.input(0), node.input(1), node.input(2));
}

Levels Quantisation::levels(const Activation& activation) const {
  const auto low = static_cast<float>(-flip_of(bytes) - zero_point);
  const float high = low + UINT8_MAX;
  if (activation.kind != Activation::Kind::kClamp) {
    return {low, high, zero_point};
  }
  return {std::clamp(activation.alpha / scale, low, high),
          std::clamp(activation.beta / scale, low, high), zero_point};
}

ByteTerm Quantisation::in_steps_of(float step) const {
  return {scale / step, static_cast<float>(zero_point + flip_of(bytes)), flip_of(bytes)};
}

std::optional<Node> sole_quantiser(const Compiler& compiler, Operand operand) {
  const std::optional<Node> reader = compiler.sole_reader(operand);
  return reader && reader->is("QuantizeLinear") && Quantisation::of(*reader) ? reader
                                                                             : std::nullopt;
}

QuantisedGroup QuantisedGroup::around(const Compiler& compiler, Node centre) {
  QuantisedGroup group{centre};
  for (size_t index = 0; index < group.dequantisers.size(); ++index) {
    const Operand input = centre.input(index);
    const std::optional<Node> writer = input ? compiler.pending_writer(input) : std::nullopt;
    if (writer && writer->is("DequantizeLinear")) {
      group.dequantisers[index] = writer;
    }
  }
  return group;
}

void QuantisedGroup::absorb(Compiler& compiler, Node first) const {
  for (const std::optional<Node>& dequantiser : dequantisers) {
    if (dequantiser && dequantiser->raw() != first.raw()) {
      compiler.absorb(*dequantiser);
    }
  }
  compiler.absorb(centre);
}

Refusal claim_quantised_group(const plugin::Partition& partition) {
  const std::vector<Node>& nodes = partition.nodes();
  const auto centre = std::find_if(nodes.begin(), nodes.end(),
                                   [](Node node) { return !node.is("DequantizeLinear"); });
  QuantisedGroup group{*centre};
  for (size_t index = 0; index < group.dequantisers.size(); ++index) {
    const auto writer = std::find_if(
        nodes.begin(), centre, [&](Node node) { return node.output() == centre->input(index); });
    if (writer != centre) {
      group.dequantisers[index] = *writer;
    }
  }
  const bool takes_quantisers = std::all_of(
      centre + 1, nodes.end(), [](Node node) { return Quantisation::of(node).has_value(); });
  const bool has_kernel = is_integer_layer(group) || is_byte_pair(group) || is_byte_pool(group);
  return takes_quantisers && has_kernel ? Refusal() : "no kernel for this group";
}

namespace {

/// The decomposition of a constant's DequantizeLinear is folded at load.
Refusal claim_conversion(Node node) {
  if (node.input(0).is_constant()) {
    return "its input is a constant";
  }
  return Quantisation::of(node) ? Refusal() : "it needs bytes, float32 and one constant scale";
}

Kernel compile_dequantise(Compiler& compiler, Node node) {
  if (const std::optional<Node> reader = compiler.sole_reader(node.output())) {
    const QuantisedGroup group = QuantisedGroup::around(compiler, *reader);
    if (is_integer_layer(group)) {
      group.absorb(compiler, node);
      return compile_integer_layer(compiler, group);
    }
    if (Kernel kernel = compile_byte_group(compiler, group, node)) {
      return kernel;
    }
  }
  return compile_elementwise(compiler, node);
}

/// Joins the ranges of all workers.
ValueRange range_of_values(const Frame& frame, const QuantiseKernels& kernels, const Tensor& x,
                           Workspace ranges) {
  for (int worker = 0; worker < frame.pool().size(); ++worker) {
    *frame.data<ValueRange>(ranges, worker) = {};
  }
  frame.parallel(x.size(), 1, [&](int64_t begin, int64_t end, int worker) {
    ValueRange& range = *frame.data<ValueRange>(ranges, worker);
    if (!std::isnan(range.high)) {
      kernels.widen(range, frame.data(x) + begin, end - begin);
    }
  });
  ValueRange whole;
  for (int worker = 0; worker < frame.pool().size() && !std::isnan(whole.high); ++worker) {
    const ValueRange& range = *frame.data<ValueRange>(ranges, worker);
    whole = {std::min(range.low, whole.low), std::max(range.high, whole.high)};
  }
  return whole;
}

Kernel compile_dynamic_quantise(Compiler& compiler, Node node) {
  return [node, &kernels = quantise_kernels(compiler.isa())](Binder& binder) {
    const Tensor x = binder.dense(node.input(0));
    const auto place = [&](size_t index, DType dtype, const Dims& dims, const Order& order) {
      const Operand output = node.output(index);
      return (output ? binder.output(output, order) : binder.temporary(dtype, dims)).address;
    };
    const Address y = place(0, DType::kUint8, x.dims, x.order());
    const Address scale = place(1, DType::kFloat32, {}, {});
    const Address zero_point = place(2, DType::kUint8, {}, {});
    const Workspace ranges = binder.workspace(sizeof(ValueRange));

    binder.step("dynamic_quantise", 3 * x.size(), [=, &kernels](const Frame& frame) {
      const auto [low, high] = range_of_values(frame, kernels, x, ranges);
      const float step = (high - low) / UINT8_MAX;
      const float chosen = *frame.data(scale) = step == 0 ? 1 : step;
      const float depth = -low;
      auto* zero = frame.data<uint8_t>(zero_point);
      kernels.uint8.quantise({{&depth}, zero, 1, chosen, 0});
      frame.parallel(x.size(), 2, [&](int64_t begin, int64_t end, int /*worker*/) {
        kernels.uint8.quantise({{frame.data(x) + begin},
                                frame.data<uint8_t>(y) + begin,
                                end - begin,
                                chosen,
                                static_cast<float>(*zero)});
      });
    });
  };
}

const Family kQuantisations{
    {"DequantizeLinear", claim_conversion, compile_dequantise},
    {"DynamicQuantizeLinear", claim_whole_bytes, compile_dynamic_quantise},
    {"QuantizeLinear", claim_conversion, compile_elementwise},
};

}  // namespace
}  // namespace tenon::cpu
