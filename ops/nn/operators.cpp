#include "ops/nn/operators.hpp"

namespace tenon {

void add_nn_operators(OperatorSet& operators) {
  add_attention_operators(operators);
  add_convolution_operators(operators);
  add_matrix_operators(operators);
  add_normalization_operators(operators);
  add_pooling_operators(operators);
  add_random_operators(operators);
  add_softmax_operators(operators);
}

}  // namespace tenon
