#include "gpu/operator.hpp"

#include <map>
#include <string>

#include "gpu/user_kernel.hpp"

namespace tenon::gpu {
namespace {

std::map<std::string_view, Operator>& operators_by_name() {
  // Leaked, so that it outlives every static object that could still load a model.
  static auto* const operators = new std::map<std::string_view, Operator>();
  return *operators;
}

}  // namespace

Family::Family(std::initializer_list<Operator> operators) {
  for (const Operator& entry : operators) {
    add_operator(entry);
  }
}

void add_operator(const Operator& entry) {
  operators_by_name().emplace(entry.name, entry);
}

const Operator* find_operator(Node node) {
  const bool is_standard = node.domain().empty();
  const auto found = operators_by_name().find(
      std::string(node.domain()).append(is_standard ? "" : "::").append(node.op()));
  if (found != operators_by_name().end()) {
    return &found->second;
  }
  return is_standard ? nullptr : find_user_operator(node);
}

std::vector<Operand> data_inputs(Node node) {
  std::vector<Operand> inputs;
  for (size_t slot = 0; slot < node.input_count(); ++slot) {
    if (node.input(slot) && !node.is_shape_operand(slot)) {
      inputs.push_back(node.input(slot));
    }
  }
  return inputs;
}

std::vector<Operand> outputs_of(Node node) {
  std::vector<Operand> outputs;
  for (size_t slot = 0; slot < node.output_count(); ++slot) {
    if (node.output(slot)) {
      outputs.push_back(node.output(slot));
    }
  }
  return outputs;
}

std::vector<Operand> data_operands(Node node) {
  std::vector<Operand> operands = data_inputs(node);
  const std::vector<Operand> outputs = outputs_of(node);
  operands.insert(operands.end(), outputs.begin(), outputs.end());
  return operands;
}

Refusal claim_types(Node node, bool (*accepts)(DType)) {
  for (const Operand operand : data_operands(node)) {
    if (!accepts(operand.dtype())) {
      return "no kernel for " + std::string(name_of(operand.dtype()));
    }
  }
  return std::nullopt;
}

Refusal claim_any_type(Node node) {
  return claim_types(node, [](DType dtype) { return bits_of(dtype) > 0; });
}

Refusal claim_floats(Node node) {
  return claim_types(node, [](DType dtype) { return dtype == DType::kFloat32; });
}

}  // namespace tenon::gpu
