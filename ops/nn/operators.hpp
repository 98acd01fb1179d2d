// The operators of neural networks: convolution, pooling, matrix products, normalisation and so on.
#pragma once

#include "core/graph/operator.hpp"

namespace tenon {

void add_nn_operators(OperatorSet& operators);

// One for each file of this folder.
void add_attention_operators(OperatorSet& operators);
void add_convolution_operators(OperatorSet& operators);
void add_einsum_operator(OperatorSet& operators);
void add_loss_operators(OperatorSet& operators);
void add_matrix_operators(OperatorSet& operators);
void add_normalization_operators(OperatorSet& operators);
void add_pooling_operators(OperatorSet& operators);
void add_quantization_operators(OperatorSet& operators);
void add_quantized_product_operators(OperatorSet& operators);
void add_random_operators(OperatorSet& operators);
void add_recurrent_operators(OperatorSet& operators);
void add_region_operators(OperatorSet& operators);
void add_resize_operator(OperatorSet& operators);
void add_sampling_operators(OperatorSet& operators);
void add_signal_operators(OperatorSet& operators);
void add_softmax_operators(OperatorSet& operators);
void add_suppression_operator(OperatorSet& operators);

/// Extends the decompositions of operators that are in the set already.
void add_float32_forms(OperatorSet& operators);

}  // namespace tenon
