// The inputs of RNN, GRU and LSTM, in ONNX's order. Only LSTM has the last two.
#pragma once

#include <cstddef>

namespace tenon {

enum RecurrentInput : size_t {
  kSequence,
  kInputWeights,
  kHiddenWeights,
  kGateBias,
  kLengths,
  kInitialHidden,
  kInitialCell,
  kPeepholes,
};

}  // namespace tenon
