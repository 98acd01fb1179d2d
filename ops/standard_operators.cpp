#include "core/graph/operator.hpp"
#include "ops/basic/operators.hpp"

namespace tenon {

void add_standard_operators(OperatorSet& operators) {
  add_basic_operators(operators);
}

}  // namespace tenon
