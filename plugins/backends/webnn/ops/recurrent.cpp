// RNN, GRU and LSTM, unrolled into products and gates, which spares drivers three large operators.
#include <algorithm>
#include <cctype>

#include "support/recurrent_inputs.hpp"
#include "webnn/translation.hpp"

namespace tenon::delegate {
namespace {

/// Compiling takes time for every step.
constexpr int64_t kMostUnrolledSteps = 64;

/// The WebNN operators that a node's activations are, for each direction in turn.
std::vector<std::string_view> activations_of(const Site& site, size_t count) {
  constexpr std::string_view kKnown[] = {"relu", "sigmoid", "softplus", "softsign", "tanh"};
  std::vector<std::string_view> ops;
  for (std::string name : site.node.texts("activations")) {
    std::transform(name.begin(), name.end(), name.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
    const auto* found = std::find(std::begin(kKnown), std::end(kKnown), name);
    require(found != std::end(kKnown), "an activation has parameters");
    ops.push_back(*found);
  }
  while (ops.size() < 2 * count) {
    ops.emplace_back(count > 1 && ops.size() % count == 0 ? "sigmoid" : "tanh");
  }
  return ops;
}

/// One direction of a recurrent layer.
class Cell {
 public:
  Cell(const Site& site, int64_t direction)
      : site_(site),
        sketch_(site.sketch),
        direction_(direction),
        size_(site.shape(kHiddenWeights)[2]),
        gates_(site.node.is("LSTM") ? 4 : (site.node.is("GRU") ? 3 : 1)),
        input_weights_(own_part(site.input(kInputWeights))),
        hidden_weights_(own_part(site.input(kHiddenWeights))) {
    const size_t count = std::max<int64_t>(gates_ - 1, 1);
    activations_ = activations_of(site, count);
    activations_.erase(activations_.begin(), activations_.begin() + direction * count);
    const Operand bias = own_part_or_zeros(kGateBias, {2 * gates_ * size_});
    input_bias_ = rows(bias, 0, gates_);
    hidden_bias_ = rows(bias, gates_, gates_);
    const Ints state{site.shape(kSequence)[site.flag("layout") ? 0 : 1], size_};
    hidden = own_part_or_zeros(kInitialHidden, state);
    memory = own_part_or_zeros(kInitialCell, state);
  }

  /// The hidden state after each step, as [steps, 1, batch, size].
  Operand run(const Operand& sequence) {
    const int64_t steps = sequence.shape[0];
    const int64_t batch = sequence.shape[1];
    const Operand flat = sketch_.reshape(sequence, {steps * batch, sequence.shape[2]});
    const Operand projected = project(flat, input_weights_, input_bias_);
    const bool backwards = direction_ == 1 || site_.node.text("direction") == "reverse";
    Operands states(steps);
    for (int64_t done = 0; done < steps; ++done) {
      const int64_t time = backwards ? steps - 1 - done : done;
      step(sketch_.slice(projected, {time * batch, 0}, {batch, gates_ * size_}));
      states[time] = sketch_.reshape(hidden, {1, 1, batch, size_});
    }
    return sketch_.concat(std::move(states), 0);
  }

  Operand hidden;
  Operand memory;

 private:
  Operand own_part(const Operand& both) const {
    const Ints shape(both.shape.begin() + 1, both.shape.end());
    const Ints starts = with_size(Ints(both.rank(), 0), 0, direction_);
    return sketch_.reshape(sketch_.slice(both, starts, with_size(both.shape, 0, 1)), shape);
  }

  Operand own_part_or_zeros(size_t input, const Ints& shape) const {
    if (!site_.has(input)) {
      return sketch_.filled(input_weights_.dtype, shape, 0);
    }
    const Operand both = site_.input(input);
    const bool is_batch_first = both.rank() == 3 && site_.flag("layout");
    return own_part(is_batch_first ? sketch_.transpose(both, {1, 0, 2}) : both);
  }

  /// The part of a weight or a bias that belongs to `count` gates.
  Operand rows(const Operand& x, int64_t first, int64_t count = 1) const {
    return sketch_.slice(x, with_size(Ints(x.rank(), 0), 0, first * size_),
                         with_size(x.shape, 0, count * size_));
  }

  Operand gate(const Operand& sums, int64_t index) const {
    return sketch_.slice(sums, {0, index * size_}, {sums.shape[0], size_});
  }

  Operand project(const Operand& x, const Operand& weights, const Operand& bias) const {
    return sketch_.call("gemm", {x, weights, bias}, x.dtype, {x.shape[0], weights.shape[0]},
                        {.alpha = 1, .beta = 1, .b_transpose = true});
  }

  Operand add(const Operand& a, const Operand& b) const { return sketch_.map("add", {a, b}); }
  Operand mul(const Operand& a, const Operand& b) const { return sketch_.map("mul", {a, b}); }
  Operand one_minus(const Operand& x) const {
    return sketch_.map("sub", {sketch_.filled(x.dtype, {}, 1), x});
  }

  Operand activate(size_t function, Operand x) const {
    if (site_.node.has("clip")) {
      const double limit = site_.node.real("clip");
      x = sketch_.map("clamp", {x}, {.min_value = -limit, .max_value = limit});
    }
    return sketch_.map(activations_.at(function), {x});
  }

  void step(const Operand& from_input) {
    const Operand from_hidden = project(hidden, hidden_weights_, hidden_bias_);
    const Operand sums = add(from_input, from_hidden);
    if (site_.node.is("LSTM")) {
      lstm_step(sums);
    } else if (site_.node.is("GRU")) {
      gru_step(from_input, from_hidden, sums);
    } else {
      hidden = activate(0, sums);
    }
  }

  void gru_step(const Operand& from_input, const Operand& from_hidden, const Operand& sums) {
    enum Gate { kUpdate, kReset, kNew };
    const Operand kept = activate(0, gate(sums, kUpdate));
    const Operand reset = activate(0, gate(sums, kReset));
    const Operand recalled =
        site_.flag("linear_before_reset")
            ? mul(reset, gate(from_hidden, kNew))
            : project(mul(reset, hidden), rows(hidden_weights_, kNew), rows(hidden_bias_, kNew));
    const Operand fresh = activate(1, add(gate(from_input, kNew), recalled));
    hidden = add(mul(kept, hidden), mul(one_minus(kept), fresh));
  }

  void lstm_step(const Operand& sums) {
    enum Gate { kInput, kOutput, kForget, kCandidate };
    const auto opening = [&](Gate index) {
      Operand sum = gate(sums, index);
      if (site_.has(kPeepholes)) {
        sum = add(sum, mul(rows(own_part(site_.input(kPeepholes)), index), memory));
      }
      return activate(0, sum);
    };
    const Operand input = opening(kInput);
    const Operand kept = site_.flag("input_forget") ? one_minus(input) : opening(kForget);
    memory = add(mul(kept, memory), mul(input, activate(1, gate(sums, kCandidate))));
    hidden = mul(opening(kOutput), sketch_.map(activations_.at(2), {memory}));
  }

  const Site& site_;
  Sketch& sketch_;
  int64_t direction_;
  int64_t size_;
  int64_t gates_;
  Operand input_weights_;
  Operand hidden_weights_;
  Operand input_bias_;
  Operand hidden_bias_;
  std::vector<std::string_view> activations_;
};

void recurrent(const Site& site, std::string_view /*op*/) {
  Sketch& sketch = site.sketch;
  const bool batch_first = site.flag("layout");
  const int64_t steps = site.node.input(kSequence).dim(batch_first ? 1 : 0);
  require(steps > 0 && steps <= kMostUnrolledSteps,
          "only a fixed number of steps, up to 64, is unrolled");
  require(!site.has(kLengths), "WebNN's sequences are all of one length");

  const Operand given = site.input(kSequence);
  const Operand sequence = batch_first ? sketch.transpose(given, {1, 0, 2}) : given;
  Operands sequences;
  Operands final_states[2];
  const int64_t directions = site.node.text("direction") == "bidirectional" ? 2 : 1;
  for (int64_t direction = 0; direction < directions; ++direction) {
    Cell cell(site, direction);
    sequences.push_back(cell.run(sequence));
    Ints shape = cell.hidden.shape;
    shape.insert(shape.begin() + (batch_first ? 1 : 0), 1);
    final_states[0].push_back(sketch.reshape(cell.hidden, shape));
    final_states[1].push_back(sketch.reshape(cell.memory, shape));
  }
  const Operand states = sketch.concat(std::move(sequences), 1);
  site.set(batch_first ? sketch.transpose(states, {2, 0, 1, 3}) : states);
  for (const size_t state : {0, 1}) {
    site.set(sketch.concat(final_states[state], batch_first ? 1 : 0), 1 + state);
  }
}

}  // namespace

void add_recurrent_rules(Rules& rules) {
  rules.insert({{"GRU", {recurrent}}, {"LSTM", {recurrent}}, {"RNN", {recurrent}}});
}

}  // namespace tenon::delegate
