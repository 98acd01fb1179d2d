// RNN, GRU and LSTM with constant weights. One large product gives the input's share of the gates
// at every step; each step then adds the hidden state's share.
#include <algorithm>
#include <string>
#include <vector>

#include "cpu/engine/binder.hpp"
#include "cpu/engine/compiler.hpp"
#include "cpu/kernels/elementwise.hpp"
#include "cpu/kernels/gemm.hpp"
#include "cpu/ops/generate.hpp"
#include "cpu/ops/shape_operands.hpp"
#include "support/recurrent_inputs.hpp"

namespace tenon::cpu {
namespace {

enum class CellKind { kPlain, kGated, kLongShortTerm };

CellKind cell_kind(Node node) {
  if (node.is("RNN")) {
    return CellKind::kPlain;
  }
  return node.is("GRU") ? CellKind::kGated : CellKind::kLongShortTerm;
}

/// The packed weights of one direction.
struct CellWeights {
  const float* input;
  const float* bias;
  const float* hidden;
  // A GRU's last gate sees the hidden state only through the reset gate, so it is kept apart.
  const float* candidate = nullptr;
  const float* candidate_bias = nullptr;
};

/// Where a bound node's tensors are. All but `x` and `lengths` have the direction outermost.
struct Sequences {
  int64_t steps;
  int64_t batch;
  Address x;        // [steps, batch, features]
  Address lengths;  // optional
  DType length_type;
  Address gates;     // [steps, batch, gates]
  Address hidden;    // [batch, size], like the next two
  Address memory;    // of an LSTM
  Address recalled;  // of a GRU
  Tensor y;          // [steps, directions, batch, size], with any strides
};

class Recurrence {
 public:
  Recurrence(Compiler& compiler, Node node)
      : node_(node),
        machine_(compiler.machine()),
        kind_(cell_kind(node)),
        features_(node.input(kInputWeights).dim(2)),
        size_(node.input(kHiddenWeights).dim(2)),
        width_(node.input(kHiddenWeights).dim(1)),
        joint_width_(kind_ == CellKind::kGated ? 2 * size_ : width_),
        reversed_(node.text("direction") == "reverse"),
        resets_last_(kind_ == CellKind::kGated && node.integer("linear_before_reset") != 0),
        activate_(activate_kernel(machine_.isa)) {
    for (int64_t direction = 0; direction < node.input(kInputWeights).dim(0); ++direction) {
      directions_.push_back(pack_direction(compiler, direction));
    }
    for (const size_t slot : {kInputWeights, kHiddenWeights, kGateBias}) {
      if (node.input(slot)) {
        compiler.consume(node.input(slot));
      }
    }
  }

  void operator()(Binder& binder) const {
    const bool batch_first = node_.integer("layout") != 0;
    const Order time_major = batch_first ? Order{1, 0, 2} : Order{0, 1, 2};
    const Tensor x = binder.input(node_.input(kSequence), time_major).permuted(time_major);
    const Dims state{std::ssize(directions_), x.dims[1], size_};
    const auto start_state = [&](size_t input, size_t output) {
      const Tensor running = binder.temporary(DType::kFloat32, state);
      const Tensor initial = node_.input(input) ? binder.input(node_.input(input))
                                                : scalar_of_bits(binder, DType::kFloat32, 0);
      const Tensor view = running.permuted(time_major);
      binder.copy(initial.broadcast_to(view.dims), view);
      if (node_.output(output)) {
        binder.alias(node_.output(output), view);
      }
      return running.address;
    };
    const Operand lengths = node_.input(kLengths);
    const Sequences sequences{
        .steps = x.dims[0],
        .batch = x.dims[1],
        .x = x.address,
        .lengths = lengths ? binder.plain(lengths).address : Address(),
        .length_type = lengths ? lengths.dtype() : DType::kUndefined,
        .gates = binder.temporary(DType::kFloat32, {state[0], x.dims[0], state[1], width_}).address,
        .hidden = start_state(kInitialHidden, 1),
        .memory = kind_ == CellKind::kLongShortTerm ? start_state(kInitialCell, 2) : Address(),
        .recalled = binder.temporary(DType::kFloat32, state).address,
        .y = binder.output(node_.output())
                 .permuted(batch_first ? Order{1, 2, 0, 3} : plain_order(4)),
    };
    const int64_t flops =
        capped_product({2, state[0], x.dims[0], x.dims[1], width_, features_ + size_});
    binder.step("recurrent", flops,
                [this, sequences](const Frame& frame) { run(frame, sequences); });
  }

 private:
  const float* pack_gates(Compiler& compiler, size_t slot, int64_t first_row, int64_t rows) const {
    const OpenConstant weights(node_.input(slot));
    const int64_t depth = weights.dim(2);
    float* packed = compiler.allocate(packed_size(machine_.isa, depth, rows));
    const float* first = weights.elements<float>().data() + first_row * depth;
    pack_matrix(machine_.isa, {first, depth, rows, 1, depth}, packed);
    return packed;
  }

  CellWeights pack_direction(Compiler& compiler, int64_t direction) const {
    // The input's biases are followed by the hidden state's, which join them where they can.
    float* biases = compiler.allocate(2 * width_);
    std::fill_n(biases, 2 * width_, 0.0F);
    if (node_.input(kGateBias)) {
      const OpenConstant given(node_.input(kGateBias));
      std::copy_n(given.elements<float>().data() + 2 * direction * width_, 2 * width_, biases);
    }
    std::transform(biases, biases + joint_width_, biases + width_, biases, std::plus<>());

    const int64_t first_row = direction * width_;
    CellWeights weights{pack_gates(compiler, kInputWeights, first_row, width_), biases,
                        pack_gates(compiler, kHiddenWeights, first_row, joint_width_)};
    if (kind_ == CellKind::kGated) {
      weights.candidate = pack_gates(compiler, kHiddenWeights, first_row + joint_width_, size_);
      weights.candidate_bias = biases + width_ + joint_width_;
    }
    return weights;
  }

  static int64_t length_of(const Frame& frame, const Sequences& sequences, int64_t item) {
    const std::byte* lengths = frame.data<std::byte>(sequences.lengths);
    return lengths != nullptr ? IntegerList::read_integer(lengths, sequences.length_type, item)
                              : sequences.steps;
  }

  void run(const Frame& frame, const Sequences& sequences) const {
    for (int64_t item = 0; item < sequences.batch; ++item) {
      const int64_t length = length_of(frame, sequences, item);
      if (length < 0 || length > sequences.steps) {
        throw Error(TENON_ERROR_INVALID_ARGUMENT,
                    std::string(node_.op()) + ": sequence " + std::to_string(item) +
                        " has length " + std::to_string(length) + ", but the input has " +
                        std::to_string(sequences.steps) + " steps");
      }
    }
    const int64_t rows = sequences.steps * sequences.batch;
    if (rows == 0) {
      return;
    }
    const int64_t count = std::ssize(directions_);
    for (int64_t direction = 0; direction < count; ++direction) {
      const CellWeights& weights = directions_[direction];
      multiply(machine_,
               {.rows = rows,
                .columns = width_,
                .depth = features_,
                .a = frame.data(sequences.x),
                .a_rows = features_,
                .b = weights.input,
                .output = {.data = frame.data(sequences.gates) + direction * rows * width_,
                           .bias = weights.bias},
                .c_rows = width_});
    }
    // Two directions take a thread each; one shares out the products of each step instead.
    frame.parallel(count, rows * width_ * size_, [&](int64_t begin, int64_t end, int) {
      for (int64_t direction = begin; direction < end; ++direction) {
        walk(frame, sequences, direction);
      }
    });
  }

  void walk(const Frame& frame, const Sequences& sequences, int64_t direction) const {
    const int64_t batch = sequences.batch;
    const int64_t state = direction * batch * size_;
    float* hidden = frame.data(sequences.hidden) + state;
    const Dims& strides = sequences.y.strides;
    for (int64_t done = 0; done < sequences.steps; ++done) {
      const int64_t step = reversed_ || direction == 1 ? sequences.steps - 1 - done : done;
      float* gates =
          frame.data(sequences.gates) + (direction * sequences.steps + step) * batch * width_;
      project(hidden, batch, directions_[direction].hidden, joint_width_,
              {.data = gates, .addend = gates}, width_);
      if (kind_ == CellKind::kGated) {
        recall(directions_[direction], hidden, batch, gates,
               frame.data(sequences.recalled) + state);
      }
      for (int64_t item = 0; item < batch; ++item) {
        float* y = frame.data(sequences.y) + step * strides[0] + direction * strides[1] +
                   item * strides[2];
        if (step >= length_of(frame, sequences, item)) {
          std::fill_n(y, size_, 0.0F);
          continue;
        }
        float* memory =
            sequences.memory ? frame.data(sequences.memory) + state + item * size_ : nullptr;
        update(gates + item * width_, hidden + item * size_, memory);
        std::copy_n(hidden + item * size_, size_, y);
      }
    }
  }

  void project(const float* states, int64_t batch, const float* weights, int64_t columns,
               const Destination& to, int64_t stride) const {
    const Product product{.rows = batch,
                          .columns = columns,
                          .depth = size_,
                          .a = states,
                          .a_rows = size_,
                          .b = weights,
                          .output = to,
                          .c_rows = stride};
    if (directions_.size() == 1) {
      multiply(machine_, product);
    } else {
      multiply_here(machine_, product);
    }
  }

  /// Opens a GRU's first two gates, and adds what the reset gate lets through to the third.
  void recall(const CellWeights& weights, const float* hidden, int64_t batch, float* gates,
              float* recalled) const {
    if (resets_last_) {
      project(hidden, batch, weights.candidate, size_,
              {.data = recalled, .bias = weights.candidate_bias}, size_);
    }
    for (int64_t item = 0; item < batch; ++item) {
      float* update_gate = gates + item * width_;
      const float* reset_gate = update_gate + size_;
      float* candidate = update_gate + 2 * size_;
      activate_({Activation::Kind::kSigmoid}, update_gate, update_gate, 2 * size_);
      if (resets_last_) {
        apply(multiply_add_, candidate, reset_gate, recalled + item * size_, candidate);
      } else {
        apply(multiply_, recalled + item * size_, reset_gate, hidden + item * size_);
      }
    }
    if (!resets_last_) {
      float* candidates = gates + 2 * size_;
      project(recalled, batch, weights.candidate, size_,
              {.data = candidates, .bias = weights.candidate_bias, .addend = candidates}, width_);
    }
  }

  void update(float* gates, float* hidden, float* memory) const {
    constexpr Activation kTanh{Activation::Kind::kTanh};
    float* candidate = gates + width_ - size_;
    activate_(kTanh, candidate, kind_ == CellKind::kPlain ? hidden : candidate, size_);
    if (kind_ == CellKind::kGated) {
      apply(subtract_, hidden, hidden, candidate);
      apply(multiply_add_, hidden, gates, hidden, candidate);
    } else if (kind_ == CellKind::kLongShortTerm) {
      const float* input_gate = gates;
      const float* output_gate = gates + size_;
      const float* forget_gate = gates + 2 * size_;
      activate_({Activation::Kind::kSigmoid}, gates, gates, 3 * size_);
      apply(multiply_, memory, forget_gate, memory);
      apply(multiply_add_, memory, input_gate, candidate, memory);
      activate_(kTanh, memory, hidden, size_);
      apply(multiply_, hidden, output_gate, hidden);
    }
  }

  void apply(ElementKernel kernel, float* to, const float* a, const float* b,
             const float* c = nullptr) const {
    kernel({{a, b, c}, to, size_});
  }

  Node node_;
  const Machine& machine_;
  CellKind kind_;
  int64_t features_;
  int64_t size_;
  int64_t width_;        // of all the gates
  int64_t joint_width_;  // of those that take the hidden state as it is
  bool reversed_;
  bool resets_last_;
  std::vector<CellWeights> directions_;
  Activate activate_;
  ElementKernel multiply_ = float_math_kernel(machine_.isa, ElementOp::kMul);
  ElementKernel multiply_add_ = float_math_kernel(machine_.isa, ElementOp::kMulAdd);
  ElementKernel subtract_ = float_math_kernel(machine_.isa, ElementOp::kSub);
};

bool has_usual_activations(Node node) {
  const size_t count = node.is("RNN") ? 1 : (node.is("GRU") ? 2 : 3);
  const std::span<const char* const> names = node.texts("activations");
  for (size_t index = 0; index < names.size(); ++index) {
    const std::string_view usual = count > 1 && index % count == 0 ? "Sigmoid" : "Tanh";
    if (names[index] != usual) {
      return false;
    }
  }
  return true;
}

Refusal claim_recurrent(Node node) {
  for (const size_t slot : {kInputWeights, kHiddenWeights, kGateBias}) {
    const Operand weights = node.input(slot);
    if (weights && (!weights.is_constant() || element_count(weights.dims()) == 0)) {
      return "the weights are not constant, or are empty";
    }
  }
  const bool coupled = node.is("LSTM") && node.integer("input_forget") != 0;
  if (node.input(kPeepholes) || coupled || node.has("clip") || !has_usual_activations(node)) {
    return "no kernel for peepholes, coupled gates, clipping or other activations";
  }
  return claim_type(node.output(), {DType::kFloat32});
}

Kernel compile_recurrent(Compiler& compiler, Node node) {
  return Recurrence(compiler, node);
}

const Family kRecurrent{
    {"GRU", claim_recurrent, compile_recurrent},
    {"LSTM", claim_recurrent, compile_recurrent},
    {"RNN", claim_recurrent, compile_recurrent},
};

}  // namespace
}  // namespace tenon::cpu
