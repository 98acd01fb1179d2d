// gru, lstm and their cells. A sequence becomes Tenon's GRU or LSTM, unless it has one of the 2024
// draft's activations or the backend declines it: then it is unrolled.
#include <algorithm>

#include "webnn/cells.hpp"

namespace tenon::webnn {
namespace {

/// A call of any of the four. A cell is a sequence without the axes of steps and directions.
struct Recurrence {
  int64_t directions() const { return direction == Direction::kBoth ? 2 : 1; }

  CellKind kind;
  Operand input;
  CellWeights weights;
  /// A sequence's may be left out.
  CellState state;
  int64_t hidden_size;
  Direction direction = Direction::kForward;
  bool return_sequence = false;
};

CellKind gru_kind(const auto& options) {
  const Sizes order = options.layout == GruWeightLayout::kRzn ? Sizes{1, 0, 2} : Sizes{0, 1, 2};
  return {3, order, options.activations, options.reset_after};
}

CellKind lstm_kind(const auto& options) {
  const bool is_ifgo = options.layout == LstmWeightLayout::kIfgo;
  return {4, is_ifgo ? Sizes{0, 3, 1, 2} : Sizes{0, 1, 2, 3}, options.activations};
}

/// Applies `change` to each operand that is not left out.
CellWeights transformed(CellWeights weights, const auto& change) {
  for (Operand* operand : {&weights.weight, &weights.recurrent_weight, &weights.bias,
                           &weights.recurrent_bias, &weights.peephole_weight}) {
    if (*operand) {
      *operand = change(*operand);
    }
  }
  return weights;
}

/// Checks the weights, whose shapes all start with `leading`, and puts their gates in order.
CellWeights prepared_weights(const Lowering& call, const Recurrence& recurrence,
                             const Sizes& leading) {
  const CellKind& kind = recurrence.kind;
  const int64_t size = recurrence.hidden_size;
  call.check_size(size, "hiddenSize");
  const size_t functions = kind.is_lstm() ? 3 : 2;
  call.require(kind.activations.size() == functions,
               "options.activations has {} functions, but must have {}", kind.activations.size(),
               functions);
  const auto shaped = [&](const Sizes& shape) {
    return OperandDescriptor{recurrence.input.data_type(), joined(leading, shape)};
  };
  const int64_t rows = kind.gates * size;
  CellWeights weights = recurrence.weights;
  call.check_exact(weights.weight, "weight", shaped({rows, recurrence.input.shape().back()}));
  call.check_exact(weights.recurrent_weight, "recurrentWeight", shaped({rows, size}));
  call.check_option(weights.bias, "options.bias", shaped({rows}));
  call.check_option(weights.recurrent_bias, "options.recurrentBias", shaped({rows}));
  call.check_option(weights.peephole_weight, "options.peepholeWeight", shaped({3 * size}));
  if (std::is_sorted(kind.gate_order.begin(), kind.gate_order.end())) {
    return weights;
  }

  // The peepholes are in ONNX's order whatever the layout.
  const Operand peepholes = std::exchange(weights.peephole_weight, {});
  weights = transformed(weights, [&](const Operand& operand) {
    std::vector<Operand> gates;
    for (const int64_t gate : kind.gate_order) {
      gates.push_back(call.slice(operand, std::ssize(leading), gate * size, size));
    }
    return call.concat(gates, std::ssize(leading));
  });
  weights.peephole_weight = peepholes;
  return weights;
}

/// Steps from primitives work in float32, so that float16 is rounded only at the end.
Operand widened(const Lowering& call, const Operand& x) {
  return call.cast(x, DType::kFloat32);
}

std::vector<Operand> each_as(const Lowering& call, std::vector<Operand> operands, DType type) {
  for (Operand& operand : operands) {
    operand = call.cast(operand, type);
  }
  return operands;
}

std::vector<Operand> lower_cell(const Lowering& call, const Recurrence& recurrence) {
  const Operand& input = recurrence.input;
  call.check(input, "input", kFloats, {2, 2});
  const CellWeights weights = transformed(prepared_weights(call, recurrence, {}),
                                          [&call](const Operand& x) { return widened(call, x); });
  for (size_t index = 0; index < recurrence.state.size(); ++index) {
    call.check_exact(recurrence.state[index], index == 0 ? "hiddenState" : "cellState",
                     {input.data_type(), {input.shape()[0], recurrence.hidden_size}});
  }
  const CellState state = each_as(call, recurrence.state, DType::kFloat32);
  return each_as(call, cell_step(call, recurrence.kind, weights, widened(call, input), state),
                 input.data_type());
}

/// The last states, and then the sequence; or nothing, if one node will not do.
std::vector<Operand> fused(const Lowering& call, const Recurrence& recurrence,
                           const CellWeights& weights) {
  const CellKind& kind = recurrence.kind;
  std::vector<std::string> functions;
  for (int64_t direction = 0; direction < recurrence.directions(); ++direction) {
    for (const Activation& activation : kind.activations) {
      const std::string& function = functions.emplace_back(detail::Formula::of(activation).op);
      if (function != "Relu" && function != "Sigmoid" && function != "Tanh") {
        return {};
      }
    }
  }
  constexpr const char* kDirections[] = {"forward", "reverse", "bidirectional"};
  std::vector<Attribute> attributes{
      {"hidden_size", recurrence.hidden_size},
      {"direction", kDirections[static_cast<int>(recurrence.direction)]},
      {"activations", functions}};
  Operand biases;
  if (weights.bias || weights.recurrent_bias) {
    const auto or_zeros = [&call](const Operand& bias, const Operand& other) {
      return bias ? bias : call.filled(other.descriptor(), 0);
    };
    biases = call.concat({or_zeros(weights.bias, weights.recurrent_bias),
                          or_zeros(weights.recurrent_bias, weights.bias)},
                         1);
  }
  std::vector<Operand> inputs{
      recurrence.input, weights.weight, weights.recurrent_weight, biases, {}, recurrence.state[0]};
  if (kind.is_lstm()) {
    inputs.insert(inputs.end(), {recurrence.state[1], weights.peephole_weight});
  } else {
    attributes.emplace_back("linear_before_reset", kind.reset_after);
  }
  const char* op = kind.is_lstm() ? "LSTM" : "GRU";
  if (!call.is_taken(op, inputs, attributes)) {
    return {};
  }
  std::vector<Operand> outputs = call.add_many(recurrence.state.size() + 1, op, inputs, attributes);
  std::rotate(outputs.begin(), outputs.begin() + 1, outputs.end());
  return outputs;
}

/// The last states and the sequence of one direction.
std::vector<Operand> unrolled_direction(const Lowering& call, const Recurrence& recurrence,
                                        const CellWeights& all_weights, int64_t direction) {
  const auto item = [&call](const Operand& x, int64_t index) {
    const Sizes shape(x.shape().begin() + 1, x.shape().end());
    return widened(call, call.reshape(call.slice(x, 0, index, 1), shape));
  };
  const int64_t steps = recurrence.input.shape()[0];
  const Sizes shape{recurrence.input.shape()[1], recurrence.hidden_size};
  const CellWeights weights =
      transformed(all_weights, [&](const Operand& x) { return item(x, direction); });
  CellState state = recurrence.state;
  for (Operand& part : state) {
    part = part ? item(part, direction) : call.filled({DType::kFloat32, shape}, 0);
  }

  const bool backwards = direction == 1 || recurrence.direction == Direction::kBackward;
  std::vector<Operand> sequence(steps);
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t step = backwards ? steps - 1 - done : done;
    state = cell_step(call, recurrence.kind, weights, item(recurrence.input, step), state);
    sequence[step] = call.reshape(state[0], padded_to_rank(shape, 4));
  }
  for (Operand& part : state) {
    part = call.reshape(part, padded_to_rank(shape, 3));
  }
  state.push_back(call.concat(sequence, 0));
  return state;
}

std::vector<Operand> unrolled(const Lowering& call, const Recurrence& recurrence,
                              const CellWeights& weights) {
  std::vector<Operand> outputs = unrolled_direction(call, recurrence, weights, 0);
  if (recurrence.directions() == 2) {
    const std::vector<Operand> second = unrolled_direction(call, recurrence, weights, 1);
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index] = call.concat({outputs[index], second[index]}, second[index].rank() - 3);
    }
  }
  return each_as(call, outputs, recurrence.input.data_type());
}

std::vector<Operand> lower_sequence(const Lowering& call, const Recurrence& recurrence,
                                    int64_t steps) {
  const Operand& input = recurrence.input;
  call.check(input, "input", kFloats, {3, 3});
  call.require(steps == input.shape()[0], "steps is {}, but input has {}", steps, input.shape()[0]);
  const CellWeights weights = prepared_weights(call, recurrence, {recurrence.directions()});
  for (size_t index = 0; index < recurrence.state.size(); ++index) {
    call.check_option(
        recurrence.state[index],
        index == 0 ? "options.initialHiddenState" : "options.initialCellState",
        {input.data_type(), {recurrence.directions(), input.shape()[1], recurrence.hidden_size}});
  }
  std::vector<Operand> outputs = fused(call, recurrence, weights);
  if (outputs.empty()) {
    outputs = unrolled(call, recurrence, weights);
  }
  if (!recurrence.return_sequence) {
    outputs.pop_back();
  }
  return outputs;
}

}  // namespace

std::vector<Operand> GraphBuilder::gru(const Operand& input, const Operand& weight,
                                       const Operand& recurrent_weight, int64_t steps,
                                       int64_t hidden_size, const GruOptions& options) {
  const Recurrence recurrence{
      .kind = gru_kind(options),
      .input = input,
      .weights = {weight, recurrent_weight, options.bias, options.recurrent_bias, {}},
      .state = {options.initial_hidden_state},
      .hidden_size = hidden_size,
      .direction = options.direction,
      .return_sequence = options.return_sequence,
  };
  return lower_sequence({*draft_, "gru", options.label}, recurrence, steps);
}

Operand GraphBuilder::gru_cell(const Operand& input, const Operand& weight,
                               const Operand& recurrent_weight, const Operand& hidden_state,
                               int64_t hidden_size, const GruCellOptions& options) {
  const Recurrence recurrence{
      .kind = gru_kind(options),
      .input = input,
      .weights = {weight, recurrent_weight, options.bias, options.recurrent_bias, {}},
      .state = {hidden_state},
      .hidden_size = hidden_size,
  };
  return lower_cell({*draft_, "gruCell", options.label}, recurrence).front();
}

std::vector<Operand> GraphBuilder::lstm(const Operand& input, const Operand& weight,
                                        const Operand& recurrent_weight, int64_t steps,
                                        int64_t hidden_size, const LstmOptions& options) {
  const Recurrence recurrence{
      .kind = lstm_kind(options),
      .input = input,
      .weights = {weight, recurrent_weight, options.bias, options.recurrent_bias,
                  options.peephole_weight},
      .state = {options.initial_hidden_state, options.initial_cell_state},
      .hidden_size = hidden_size,
      .direction = options.direction,
      .return_sequence = options.return_sequence,
  };
  return lower_sequence({*draft_, "lstm", options.label}, recurrence, steps);
}

std::vector<Operand> GraphBuilder::lstm_cell(const Operand& input, const Operand& weight,
                                             const Operand& recurrent_weight,
                                             const Operand& hidden_state, const Operand& cell_state,
                                             int64_t hidden_size, const LstmCellOptions& options) {
  const Recurrence recurrence{
      .kind = lstm_kind(options),
      .input = input,
      .weights = {weight, recurrent_weight, options.bias, options.recurrent_bias,
                  options.peephole_weight},
      .state = {hidden_state, cell_state},
      .hidden_size = hidden_size,
  };
  return lower_cell({*draft_, "lstmCell", options.label}, recurrence);
}

}  // namespace tenon::webnn
