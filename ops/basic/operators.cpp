#include "ops/basic/operators.hpp"

namespace tenon {

void add_basic_operators(OperatorSet& operators) {
  add_activation_operators(operators);
  add_binary_operators(operators);
  add_cast_operators(operators);
  add_gather_operators(operators);
  add_generator_operators(operators);
  add_layout_operators(operators);
  add_logic_operators(operators);
  add_pad_operators(operators);
  add_reduce_operators(operators);
  add_reshape_operators(operators);
  add_search_operators(operators);
  add_slice_operators(operators);
  add_unary_operators(operators);
}

}  // namespace tenon
