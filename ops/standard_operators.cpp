#include "core/graph/operator.hpp"
#include "ops/basic/operators.hpp"
#include "ops/flow/operators.hpp"
#include "ops/nn/operators.hpp"
#include "ops/rewrites/dims_operator.hpp"

namespace tenon {

void add_standard_operators(OperatorSet& operators) {
  add_basic_operators(operators);
  add_flow_operators(operators);
  add_nn_operators(operators);
  add_dims_operator(operators);
}

}  // namespace tenon
