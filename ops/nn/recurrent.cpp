// RNN, GRU and LSTM: one walk over the sequences, and a step function for each kind of cell.
#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"
#include "sdk/support/recurrent_inputs.hpp"

namespace tenon {
namespace {

struct GateFunction {
  double operator()(double x) const { return apply(x, alpha, beta); }

  std::string_view name;
  double (*apply)(double x, double alpha, double beta);
  /// How many of alpha and beta it takes from the node's lists.
  int parameters = 0;
  double alpha = 0;
  double beta = 0;
};

constexpr std::array<GateFunction, 11> kGateFunctions{{
    {"relu", [](double x, double, double) { return std::max(x, 0.0); }},
    {"tanh", [](double x, double, double) { return std::tanh(x); }},
    {"sigmoid", [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"softsign", [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"softplus", [](double x, double,
                    double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
    {"leakyrelu", [](double x, double a, double) { return x < 0 ? a * x : x; }, 1, 0.01},
    {"thresholdedrelu", [](double x, double a, double) { return x > a ? x : 0; }, 1, 1},
    {"elu", [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1, 1},
    {"affine", [](double x, double a, double b) { return a * x + b; }, 2, 1, 0},
    {"scaledtanh", [](double x, double a, double b) { return a * std::tanh(b * x); }, 2, 1, 1},
    {"hardsigmoid", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 2,
     0.2, 0.5},
}};

GateFunction gate_function_named(std::string_view name) {
  const auto same_letter = [](unsigned char given, char known) {
    return std::tolower(given) == known;
  };
  for (const GateFunction& function : kGateFunctions) {
    if (std::equal(name.begin(), name.end(), function.name.begin(), function.name.end(),
                   same_letter)) {
      return function;
    }
  }
  fail(TENON_ERROR_INVALID_MODEL, "'{}' is no activation function", name);
}

using Vector = std::vector<double>;

/// The weights and the settings of one direction.
struct Cell {
  /// The input's share of one gate, with its bias.
  Vector from_input(int64_t gate, const Vector& x) const {
    return project(input_weights, bias.data(), gate, x);
  }
  Vector from_hidden(int64_t gate, const Vector& hidden) const {
    return project(hidden_weights, bias.data() + bias.size() / 2, gate, hidden);
  }
  Vector from_both(int64_t gate, const Vector& x, const Vector& hidden) const {
    Vector sum = from_input(gate, x);
    std::transform(sum.begin(), sum.end(), from_hidden(gate, hidden).begin(), sum.begin(),
                   std::plus<>());
    return sum;
  }
  double activate(size_t function, double x) const {
    return functions[function](std::clamp(x, -clip, clip));
  }

  Vector project(const Vector& weights, const double* biases, int64_t gate, const Vector& x) const {
    Vector result(size);
    for (int64_t unit = 0; unit < size; ++unit) {
      const int64_t row = gate * size + unit;
      result[unit] = std::inner_product(x.data(), x.data() + x.size(),
                                        weights.data() + row * std::ssize(x), biases[row]);
    }
    return result;
  }

  const Attributes& attributes;
  int64_t size;
  Vector input_weights;
  Vector hidden_weights;
  Vector bias;
  Vector peepholes;
  std::span<const GateFunction> functions;
  double clip;
};

struct CellState {
  Vector hidden;
  Vector memory;
};

void rnn_step(const Cell& cell, const Vector& x, CellState& state) {
  state.hidden = cell.from_both(0, x, state.hidden);
  for (double& value : state.hidden) {
    value = cell.activate(0, value);
  }
}

void gru_step(const Cell& cell, const Vector& x, CellState& state) {
  const Vector update = cell.from_both(0, x, state.hidden);
  const Vector reset = cell.from_both(1, x, state.hidden);
  const auto after_reset = [&](Vector values) {
    for (int64_t i = 0; i < cell.size; ++i) {
      values[i] *= cell.activate(0, reset[i]);
    }
    return values;
  };
  const Vector fresh = cell.from_input(2, x);
  const Vector recalled = cell.attributes.flag("linear_before_reset")
                              ? after_reset(cell.from_hidden(2, state.hidden))
                              : cell.from_hidden(2, after_reset(state.hidden));
  for (int64_t i = 0; i < cell.size; ++i) {
    const double kept = cell.activate(0, update[i]);
    state.hidden[i] =
        kept * state.hidden[i] + (1 - kept) * cell.activate(1, fresh[i] + recalled[i]);
  }
}

void lstm_step(const Cell& cell, const Vector& x, CellState& state) {
  enum Gate { kInput, kOutput, kForget, kCandidate };
  std::array<Vector, 4> gates;
  for (const Gate gate : {kInput, kOutput, kForget, kCandidate}) {
    gates[gate] = cell.from_both(gate, x, state.hidden);
  }
  const bool coupled = cell.attributes.flag("input_forget");
  for (int64_t i = 0; i < cell.size; ++i) {
    double& memory = state.memory[i];
    const auto opening = [&](Gate gate) {
      return cell.activate(0, gates[gate][i] + cell.peepholes[gate * cell.size + i] * memory);
    };
    const double input = opening(kInput);
    const double kept = coupled ? 1 - input : opening(kForget);
    memory = kept * memory + input * cell.activate(1, gates[kCandidate][i]);
    state.hidden[i] = opening(kOutput) * cell.functions[2](memory);
  }
}

struct CellKind {
  const char* name;
  int64_t gates;
  /// The default activations of one direction.
  Strings functions;
  void (*step)(const Cell&, const Vector& x, CellState&);
};

int64_t direction_count(const Attributes& attributes) {
  return attributes.text("direction") == "bidirectional" ? 2 : 1;
}

/// Those of each direction in turn.
std::vector<GateFunction> gate_functions(const CellKind& kind, const Attributes& attributes) {
  const Strings& names = attributes.texts("activations");
  const size_t count = kind.functions.size() * direction_count(attributes);
  require(names.empty() || names.size() >= count,
          "attribute 'activations' has {} names, but must have {}", names.size(), count);
  std::span<const float> alphas = attributes.reals("activation_alpha");
  std::span<const float> betas = attributes.reals("activation_beta");
  const auto take = [](std::span<const float>& list, double& parameter) {
    if (!list.empty()) {
      parameter = list.front();
      list = list.subspan(1);
    }
  };

  std::vector<GateFunction> functions;
  for (size_t i = 0; i < count; ++i) {
    GateFunction& function = functions.emplace_back(
        gate_function_named(names.empty() ? kind.functions[i % kind.functions.size()] : names[i]));
    if (function.parameters > 0) {
      take(alphas, function.alpha);
    }
    if (function.parameters > 1) {
      take(betas, function.beta);
    }
  }
  return functions;
}

void recurrent_types(const CellKind& kind, Inference& node) {
  require_type(node, kSequence, Types::kFloat);
  require_same_type(node, {kSequence, kInputWeights, kHiddenWeights, kGateBias, kInitialHidden,
                           kInitialCell, kPeepholes});
  require_type(node, kLengths, Types::kIndex);
  const Attributes& attributes = node.attributes();
  gate_functions(kind, attributes);
  require(!attributes.has("clip") || attributes.real("clip") > 0,
          "attribute 'clip' must be positive");
}

void recurrent_shapes(const CellKind& kind, Inference& node) {
  const Attributes& attributes = node.attributes();
  const bool batch_first = attributes.flag("layout");
  const int64_t directions = direction_count(attributes);
  const Shape x = shape_of_rank(node, kSequence, 3);
  const Dim& steps = x[batch_first ? 1 : 0];
  const Dim& batch = x[batch_first ? 0 : 1];
  const Dim size = attributes.has("hidden_size") ? positive_attribute(attributes, "hidden_size")
                                                 : shape_of_rank(node, kHiddenWeights, 3)[2];
  const Dim rows = size * kind.gates;
  const Shape state = batch_first ? Shape{batch, directions, size} : Shape{directions, batch, size};

  require_shape(node, kInputWeights, {directions, rows, x[2]}, "W");
  require_shape(node, kHiddenWeights, {directions, rows, size}, "R");
  require_shape(node, kGateBias, {directions, 2 * rows}, "B");
  require_shape(node, kLengths, {batch}, "sequence_lens");
  require_shape(node, kInitialHidden, state, "initial_h");
  require_shape(node, kInitialCell, state, "initial_c");
  require_shape(node, kPeepholes, {directions, 3 * size}, "P");
  node.set_shape(0, batch_first ? Shape{batch, steps, directions, size}
                                : Shape{steps, directions, batch, size});
  node.set_shape(1, state);
  node.set_shape(2, state);
}

/// The index-th run of `count` elements of an input; zeros if that is left out.
Vector run_of(const Call& call, size_t input, int64_t index, int64_t count) {
  Vector values(count);
  if (call.has_input(input)) {
    widen<double>(call.input(input), index * count, values);
  }
  return values;
}

void run_direction(const CellKind& kind, const Call& call, const Cell& cell, int64_t direction) {
  const Tensor& x = call.input(kSequence);
  const bool batch_first = call.attributes().flag("layout");
  const bool backwards = direction == 1 || call.attributes().text("direction") == "reverse";
  const int64_t directions = direction_count(call.attributes());
  const int64_t steps = x.dim(batch_first ? 1 : 0);
  const int64_t batch = x.dim(batch_first ? 0 : 1);
  const Ints lengths =
      call.has_input(kLengths) ? call.input(kLengths).integers() : Ints(batch, steps);
  const auto store = [&](size_t output, int64_t row, const Vector& values) {
    if (call.has_output(output)) {
      narrow<double>(values, call.output(output), row * cell.size);
    }
  };

  for (int64_t item = 0; item < batch; ++item) {
    const int64_t length = lengths[item];
    require(length >= 0 && length <= steps, "sequence {} has length {}, but the input has {} steps",
            item, length, steps);
    const int64_t slot = batch_first ? item * directions + direction : direction * batch + item;
    CellState state{run_of(call, kInitialHidden, slot, cell.size),
                    run_of(call, kInitialCell, slot, cell.size)};
    for (int64_t done = 0; done < length; ++done) {
      allow_interruption();
      const int64_t step = backwards ? length - 1 - done : done;
      const int64_t row = batch_first ? item * steps + step : step * batch + item;
      kind.step(cell, run_of(call, kSequence, row, x.dim(2)), state);
      store(0, batch_first ? row * directions + direction : step * directions * batch + slot,
            state.hidden);
    }
    store(1, slot, state.hidden);
    store(2, slot, state.memory);
  }
}

void run_recurrent(const CellKind& kind, const Call& call) {
  const Attributes& attributes = call.attributes();
  const std::vector<GateFunction> functions = gate_functions(kind, attributes);
  const int64_t size = call.input(kHiddenWeights).dim(2);
  const int64_t rows = kind.gates * size;
  // Steps past the end of a sequence stay 0.
  fill(call.output(), 0);
  for (int64_t direction = 0; direction < direction_count(attributes); ++direction) {
    const Cell cell{
        .attributes = attributes,
        .size = size,
        .input_weights =
            run_of(call, kInputWeights, direction, rows * call.input(kSequence).dim(2)),
        .hidden_weights = run_of(call, kHiddenWeights, direction, rows * size),
        .bias = run_of(call, kGateBias, direction, 2 * rows),
        .peepholes = run_of(call, kPeepholes, direction, 3 * size),
        .functions = std::span(functions).subspan(direction * kind.functions.size()),
        .clip = attributes.has("clip") ? attributes.real("clip") : HUGE_VAL,
    };
    run_direction(kind, call, cell, direction);
  }
}

Operator recurrent_operator(const CellKind& kind) {
  return {
      .name = kind.name,
      .inputs = {3, 6},
      .outputs = {1, 2},
      .attributes = {{"direction", "forward", {"forward", "reverse", "bidirectional"}},
                     {"layout", 0},
                     optional_attribute<int64_t>("hidden_size"),
                     optional_attribute<float>("clip"),
                     optional_attribute<Strings>("activations"),
                     optional_attribute<Floats>("activation_alpha"),
                     optional_attribute<Floats>("activation_beta")},
      .traits = kAnyRank | kComputeBound,
      .types = [kind](Inference& node) { recurrent_types(kind, node); },
      .shapes = [kind](Inference& node) { recurrent_shapes(kind, node); },
      .kernel = [kind](const Call& call) { run_recurrent(kind, call); },
  };
}

}  // namespace

void add_recurrent_operators(OperatorSet& operators) {
  operators.add(recurrent_operator({"RNN", 1, {"Tanh"}, rnn_step}));

  Operator gru = recurrent_operator({"GRU", 3, {"Sigmoid", "Tanh"}, gru_step});
  gru.attributes.push_back({"linear_before_reset", 0});
  operators.add(std::move(gru));

  Operator lstm = recurrent_operator({"LSTM", 4, {"Sigmoid", "Tanh", "Tanh"}, lstm_step});
  lstm.inputs = {3, 8};
  lstm.outputs = {1, 3};
  lstm.attributes.push_back({"input_forget", 0});
  operators.add(std::move(lstm));
}

}  // namespace tenon
