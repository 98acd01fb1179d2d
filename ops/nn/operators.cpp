#include "ops/nn/operators.hpp"

namespace tenon {

void add_nn_operators(OperatorSet& operators) {
  add_attention_operators(operators);
  add_convolution_operators(operators);
  add_einsum_operator(operators);
  add_loss_operators(operators);
  add_matrix_operators(operators);
  add_normalization_operators(operators);
  add_pooling_operators(operators);
  add_quantization_operators(operators);
  add_quantized_product_operators(operators);
  add_random_operators(operators);
  add_recurrent_operators(operators);
  add_region_operators(operators);
  add_resize_operator(operators);
  add_sampling_operators(operators);
  add_signal_operators(operators);
  add_softmax_operators(operators);
  add_suppression_operator(operators);
  add_float32_forms(operators);
  for (const char* name :
       {"Attention",  "AveragePool", "Conv",    "ConvInteger", "ConvTranspose",     "DFT",
        "DeformConv", "Det",         "Einsum",  "GRU",         "GridSample",        "LRN",
        "LSTM",       "LpPool",      "MaxPool", "MaxRoiPool",  "NonMaxSuppression", "QLinearConv",
        "RNN",        "RoiAlign",    "STFT"}) {
    operators.at(name).traits |= kSuperlinear;
  }
}

}  // namespace tenon
