// Builds a graph from WebNN's operators.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tenon/webnn/context.hpp"
#include "tenon/webnn/options.hpp"

namespace tenon::webnn {

struct Draft;

/// A call that is invalid throws TENON_ERROR_INVALID_ARGUMENT, with the operator and the argument
/// in its message, and the builder stays usable. It serves one thread at a time.
class GraphBuilder {
 public:
  explicit GraphBuilder(Context context);
  GraphBuilder(GraphBuilder&&) noexcept;
  GraphBuilder& operator=(GraphBuilder&&) noexcept;
  ~GraphBuilder();

  Operand input(const std::string& name, const OperandDescriptor& descriptor);
  /// Copies the elements. Those of 4 bits are packed in pairs, low bits first.
  Operand constant(const OperandDescriptor& descriptor, ConstBuffer elements);
  Operand constant(DType data_type, Number value);
  /// The graph's inputs are those that the outputs depend on. It may be called again.
  Graph build(const std::map<std::string, Operand>& outputs);
  /// Writes that graph as a Tenon package in the folder `path`, for Runtime::load.
  void save(const std::map<std::string, Operand>& outputs, const std::string& path,
            const std::string& encoding = "raw");

  // ---- Arithmetic ----
  Operand add(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand sub(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand mul(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand div(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand max(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand min(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand pow(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand abs(const Operand& input, const OperatorOptions& options = {});
  Operand ceil(const Operand& input, const OperatorOptions& options = {});
  Operand cos(const Operand& input, const OperatorOptions& options = {});
  Operand erf(const Operand& input, const OperatorOptions& options = {});
  Operand exp(const Operand& input, const OperatorOptions& options = {});
  Operand floor(const Operand& input, const OperatorOptions& options = {});
  Operand identity(const Operand& input, const OperatorOptions& options = {});
  Operand log(const Operand& input, const OperatorOptions& options = {});
  Operand neg(const Operand& input, const OperatorOptions& options = {});
  Operand reciprocal(const Operand& input, const OperatorOptions& options = {});
  Operand round_even(const Operand& input, const OperatorOptions& options = {});
  Operand sign(const Operand& input, const OperatorOptions& options = {});
  Operand sin(const Operand& input, const OperatorOptions& options = {});
  Operand sqrt(const Operand& input, const OperatorOptions& options = {});
  Operand tan(const Operand& input, const OperatorOptions& options = {});
  Operand cast(const Operand& input, DType data_type, const OperatorOptions& options = {});

  // ---- Comparisons and logic, in which uint8 holds truth values ----
  Operand equal(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand not_equal(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand greater(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand greater_or_equal(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand lesser(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand lesser_or_equal(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand logical_and(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand logical_or(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand logical_xor(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand logical_not(const Operand& a, const OperatorOptions& options = {});
  Operand is_nan(const Operand& a, const OperatorOptions& options = {});
  Operand is_infinite(const Operand& a, const OperatorOptions& options = {});
  Operand where(const Operand& condition, const Operand& true_value, const Operand& false_value,
                const OperatorOptions& options = {});

  // ---- Activations ----
  Operand clamp(const Operand& input, const ClampOptions& options = {});
  Operand elu(const Operand& input, const EluOptions& options = {});
  Operand hard_sigmoid(const Operand& input, const HardSigmoidOptions& options = {});
  Operand leaky_relu(const Operand& input, const LeakyReluOptions& options = {});
  Operand linear(const Operand& input, const LinearOptions& options = {});
  Operand gelu(const Operand& input, const OperatorOptions& options = {});
  Operand hard_swish(const Operand& input, const OperatorOptions& options = {});
  Operand relu(const Operand& input, const OperatorOptions& options = {});
  Operand sigmoid(const Operand& input, const OperatorOptions& options = {});
  Operand softplus(const Operand& input, const OperatorOptions& options = {});
  Operand softsign(const Operand& input, const OperatorOptions& options = {});
  Operand tanh(const Operand& input, const OperatorOptions& options = {});
  Operand prelu(const Operand& input, const Operand& slope, const OperatorOptions& options = {});
  Operand softmax(const Operand& input, int64_t axis, const OperatorOptions& options = {});
  /// Along the rows of a matrix.
  Operand softmax(const Operand& input);

  // ---- Products and windows ----
  Operand matmul(const Operand& a, const Operand& b, const OperatorOptions& options = {});
  Operand gemm(const Operand& a, const Operand& b, const GemmOptions& options = {});
  Operand conv2d(const Operand& input, const Operand& filter, const Conv2dOptions& options = {});
  Operand conv_transpose2d(const Operand& input, const Operand& filter,
                           const ConvTranspose2dOptions& options = {});
  Operand average_pool2d(const Operand& input, const Pool2dOptions& options = {});
  Operand l2_pool2d(const Operand& input, const Pool2dOptions& options = {});
  Operand max_pool2d(const Operand& input, const Pool2dOptions& options = {});
  Operand resample2d(const Operand& input, const Resample2dOptions& options = {});

  // ---- Normalisations and reductions ----
  Operand batch_normalization(const Operand& input, const Operand& mean, const Operand& variance,
                              const BatchNormalizationOptions& options = {});
  Operand instance_normalization(const Operand& input,
                                 const InstanceNormalizationOptions& options = {});
  Operand layer_normalization(const Operand& input, const LayerNormalizationOptions& options = {});
  Operand reduce_l1(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_l2(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_log_sum(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_log_sum_exp(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_max(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_mean(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_min(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_product(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_sum(const Operand& input, const ReduceOptions& options = {});
  Operand reduce_sum_square(const Operand& input, const ReduceOptions& options = {});
  Operand arg_min(const Operand& input, int64_t axis, const ArgMinMaxOptions& options = {});
  Operand arg_max(const Operand& input, int64_t axis, const ArgMinMaxOptions& options = {});
  Operand arg_min(const Operand& input, const ArgMinMaxAxesOptions& options = {});
  Operand arg_max(const Operand& input, const ArgMinMaxAxesOptions& options = {});
  Operand cumulative_sum(const Operand& input, int64_t axis,
                         const CumulativeSumOptions& options = {});

  // ---- Data movement ----
  Operand concat(const std::vector<Operand>& inputs, int64_t axis,
                 const OperatorOptions& options = {});
  Operand expand(const Operand& input, const Sizes& new_shape, const OperatorOptions& options = {});
  Operand reshape(const Operand& input, const Sizes& new_shape,
                  const OperatorOptions& options = {});
  Operand pad(const Operand& input, const Sizes& beginning_padding, const Sizes& ending_padding,
              const PadOptions& options = {});
  Operand reverse(const Operand& input, const ReverseOptions& options = {});
  /// `sizes` are spans of the input, before striding.
  Operand slice(const Operand& input, const Sizes& starts, const Sizes& sizes,
                const SliceOptions& options = {});
  /// Into a number of equal parts, or into parts of these sizes.
  std::vector<Operand> split(const Operand& input, int64_t splits, const AxisOptions& options = {});
  std::vector<Operand> split(const Operand& input, const Sizes& splits,
                             const AxisOptions& options = {});
  std::vector<Operand> split(const Operand& input, std::initializer_list<int64_t> splits,
                             const AxisOptions& options = {}) {
    return split(input, Sizes(splits), options);
  }
  Operand tile(const Operand& input, const Sizes& repetitions, const OperatorOptions& options = {});
  Operand transpose(const Operand& input, const TransposeOptions& options = {});
  Operand triangular(const Operand& input, const TriangularOptions& options = {});

  // ---- Indexing. A negative index counts from the end, and one out of range is clamped. ----
  Operand gather(const Operand& input, const Operand& indices, const AxisOptions& options = {});
  Operand gather_elements(const Operand& input, const Operand& indices,
                          const AxisOptions& options = {});
  Operand gather_nd(const Operand& input, const Operand& indices,
                    const OperatorOptions& options = {});
  Operand scatter_elements(const Operand& input, const Operand& indices, const Operand& updates,
                           const AxisOptions& options = {});
  Operand scatter_nd(const Operand& input, const Operand& indices, const Operand& updates,
                     const OperatorOptions& options = {});

  // ---- Quantisation. Each size of the scale divides the input's, which gives the blocks. ----
  Operand quantize_linear(const Operand& input, const Operand& scale, const Operand& zero_point,
                          const OperatorOptions& options = {});
  Operand dequantize_linear(const Operand& input, const Operand& scale, const Operand& zero_point,
                            const OperatorOptions& options = {});

  // ---- Recurrent operators ----
  /// The hidden state, and then the sequence if it is asked for.
  std::vector<Operand> gru(const Operand& input, const Operand& weight,
                           const Operand& recurrent_weight, int64_t steps, int64_t hidden_size,
                           const GruOptions& options = {});
  Operand gru_cell(const Operand& input, const Operand& weight, const Operand& recurrent_weight,
                   const Operand& hidden_state, int64_t hidden_size,
                   const GruCellOptions& options = {});
  /// The hidden state, the cell state, and then the sequence if it is asked for.
  std::vector<Operand> lstm(const Operand& input, const Operand& weight,
                            const Operand& recurrent_weight, int64_t steps, int64_t hidden_size,
                            const LstmOptions& options = {});
  std::vector<Operand> lstm_cell(const Operand& input, const Operand& weight,
                                 const Operand& recurrent_weight, const Operand& hidden_state,
                                 const Operand& cell_state, int64_t hidden_size,
                                 const LstmCellOptions& options = {});

 private:
  friend class Probe;

  std::unique_ptr<Draft> draft_;
};

}  // namespace tenon::webnn
