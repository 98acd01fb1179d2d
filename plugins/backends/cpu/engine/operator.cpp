#include "cpu/engine/operator.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace tenon::cpu {
namespace {

std::vector<Operator>& operator_table() {
  // Never freed: models may still load while static objects are destroyed.
  static auto* const table = new std::vector<Operator>();
  return *table;
}

Refusal claim_types(Node node, bool (*accepts)(DType)) {
  Refusal refusal;
  for_each_operand(node, [&](Operand operand) {
    if (!refusal && !accepts(operand.dtype())) {
      refusal = "no kernel for " + std::string(name_of(operand.dtype()));
    }
  });
  return refusal;
}

}  // namespace

Family::Family(std::initializer_list<Operator> operators) {
  operator_table().insert(operator_table().end(), operators);
}

const Operator* find_operator(Node node) {
  for (const Operator& entry : operator_table()) {
    if (node.is(entry.name)) {
      return &entry;
    }
  }
  return nullptr;
}

Refusal claim_floats(Node node) {
  return claim_types(node, [](DType dtype) { return dtype == DType::kFloat32; });
}

Refusal claim_whole_bytes(Node node) {
  return claim_types(node, [](DType dtype) { return bits_of(dtype) >= 8; });
}

Refusal claim_type(Operand operand, std::initializer_list<DType> dtypes) {
  const bool listed = std::find(dtypes.begin(), dtypes.end(), operand.dtype()) != dtypes.end();
  return listed ? Refusal() : "no kernel for " + std::string(name_of(operand.dtype()));
}

}  // namespace tenon::cpu
