#include "core/graph/evaluate.hpp"

#include <algorithm>

#include "core/graph/builder.hpp"
#include "core/graph/detached_node.hpp"
#include "core/graph/inference.hpp"
#include "core/graph/interruption.hpp"

namespace tenon {
namespace {

/// Decomposes a copy of the node with constant inputs, which leaves the decomposition no unknowns.
void evaluate_decomposition(const Node& node, const OperatorSet& operators,
                            std::span<const Tensor* const> inputs, std::span<Tensor* const> outputs,
                            uint64_t seed) {
  std::vector<Fact> facts(inputs.size());
  std::vector<const Fact*> known(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index] != nullptr) {
      facts[index] = Fact::of(std::make_shared<Constant>(*inputs[index]));
      known[index] = &facts[index];
    }
  }
  DetachedNode copy(node, known);
  infer_shapes(copy.node(), known,
               std::vector<Fact*>(copy.node().outputs.begin(), copy.node().outputs.end()));
  Builder builder(copy.graph(), copy.node(), operators);
  const std::vector<Value*> results = builder.attempt(node.op->decompose);
  if (results.empty()) {
    fail(TENON_ERROR_UNSUPPORTED, "this form of the operator is not supported");
  }

  for (const Node* piece : builder.added()) {
    allow_interruption();
    seed = mix_seed(seed, 1);
    const std::vector<Tensor> tensors = evaluate_in_graph(*piece, operators, seed);
    for (size_t index = 0; index < tensors.size(); ++index) {
      static_cast<Fact&>(*piece->outputs[index]) =
          Fact::of(std::make_shared<Constant>(tensors[index]));
    }
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (results[index] != nullptr) {
      const Tensor result = results[index]->constant->load();
      if (node.op->has(kDataDependent)) {
        *outputs[index] = Tensor(result.dtype(), result.dims());
      }
      outputs[index]->copy_from({result.data(), result.bytes()});
    }
  }
}

}  // namespace

void evaluate(const Node& node, const OperatorSet& operators, std::span<const Tensor* const> inputs,
              std::span<Tensor* const> outputs, uint64_t seed) {
  const bool all_empty = std::all_of(outputs.begin(), outputs.end(),
                                     [](const Tensor* output) { return output->size() == 0; });
  if (all_empty && !node.op->has(kDataDependent)) {
    return;
  }
  if (node.op->kernel) {
    // Kernels compute in 64 bits, in memory of their own.
    for (const Tensor* output : outputs) {
      check_room_for(output->size() * sizeof(double));
    }
    node.op->kernel(Call(node, inputs, outputs, seed));
  } else {
    evaluate_decomposition(node, operators, inputs, outputs, seed);
  }
}

std::vector<Tensor> evaluate(const Node& node, const OperatorSet& operators,
                             std::span<const Fact* const> inputs, std::span<Fact* const> outputs,
                             uint64_t seed) {
  std::vector<Tensor> arguments(inputs.size());
  std::vector<const Tensor*> argument_pointers(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (const Fact* input = inputs[index]) {
      arguments[index] = node.op->has(kReadsOnlyShapes)
                             ? Tensor(input->type.dtype, input->type.static_dims().value(), nullptr)
                             : input->constant->load();
      argument_pointers[index] = &arguments[index];
    }
  }
  std::vector<Tensor> results(outputs.size());
  std::vector<Tensor*> result_pointers;
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!node.op->has(kDataDependent)) {
      const Type& type = outputs[index]->type;
      results[index] = Tensor(type.dtype, type.static_dims().value());
    }
    result_pointers.push_back(&results[index]);
  }
  evaluate(node, operators, argument_pointers, result_pointers, seed);
  return results;
}

std::vector<Tensor> evaluate_in_graph(const Node& node, const OperatorSet& operators,
                                      uint64_t seed) {
  const std::vector<const Fact*> inputs(node.inputs.begin(), node.inputs.end());
  const std::vector<Fact*> outputs(node.outputs.begin(), node.outputs.end());
  infer_shapes(node, inputs, outputs);
  return evaluate(node, operators, inputs, outputs, seed);
}

uint64_t mix_seed(uint64_t seed, uint64_t salt) {
  // The constants of SplitMix64.
  uint64_t mixed = seed + (salt + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

}  // namespace tenon
