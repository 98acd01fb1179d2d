// The operators' options, with the specification's defaults. Each has a `label`, which names the
// call in error messages, placements and profiles.
#pragma once

#include <cmath>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tenon/webnn/operand.hpp"

namespace tenon::webnn {

enum class InputLayout { kNchw, kNhwc };
enum class Conv2dFilterLayout { kOihw, kHwio, kOhwi, kIhwo };
enum class ConvTranspose2dFilterLayout { kIohw, kHwoi, kOhwi };
enum class RoundingType { kFloor, kCeil };
enum class PaddingMode { kConstant, kEdge, kReflection, kSymmetric };
enum class InterpolationMode { kNearestNeighbor, kLinear };
enum class Direction { kForward, kBackward, kBoth };
enum class GruWeightLayout { kZrn, kRzn };
enum class LstmWeightLayout { kIofg, kIfgo };

/// A list for which `{}`, no axes, differs from leaving the option out.
struct Axes {
  Axes(std::nullopt_t /*left_out*/) {}
  Axes(std::initializer_list<int64_t> axes) : list(Sizes(axes)) {}
  Axes(Sizes axes) : list(std::move(axes)) {}

  std::optional<Sizes> list;
};

struct OperatorOptions {
  std::string label = {};
};

// ---- Activations ----

struct ClampOptions {
  Number min_value = -INFINITY;
  Number max_value = INFINITY;
  std::string label = {};
};

struct EluOptions {
  double alpha = 1;
  std::string label = {};
};

struct HardSigmoidOptions {
  double alpha = 0.2;
  double beta = 0.5;
  std::string label = {};
};

struct LeakyReluOptions {
  double alpha = 0.01;
  std::string label = {};
};

struct LinearOptions {
  double alpha = 1;
  double beta = 0;
  std::string label = {};
};

class Activation;

namespace detail {

struct Formula {
  static const Formula& of(const Activation& activation);

  std::string op;
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
  ClampOptions bounds = {};
  int64_t axis = 0;
};

}  // namespace detail

/// A function for the gates of a recurrent operator. Only relu, sigmoid and tanh outlasted the 2024
/// draft.
class Activation {
 public:
  static Activation clamp(const ClampOptions& options = {});
  static Activation elu(const EluOptions& options = {});
  static Activation gelu();
  static Activation hard_sigmoid(const HardSigmoidOptions& options = {});
  static Activation hard_swish();
  static Activation leaky_relu(const LeakyReluOptions& options = {});
  static Activation linear(const LinearOptions& options = {});
  static Activation relu();
  static Activation sigmoid();
  /// A gate's axes are the batch and the hidden units.
  static Activation softmax(int64_t axis = 1);
  static Activation softplus();
  static Activation softsign();
  static Activation tanh();

 private:
  friend struct detail::Formula;
  using Formula = detail::Formula;

  explicit Activation(Formula formula) : formula_(std::move(formula)) {}

  Formula formula_;
};

// ---- Products and windows. Padding is {top, bottom, left, right}. ----

struct Conv2dOptions {
  Sizes padding = {0, 0, 0, 0};
  Sizes strides = {1, 1};
  Sizes dilations = {1, 1};
  int64_t groups = 1;
  InputLayout input_layout = InputLayout::kNchw;
  Conv2dFilterLayout filter_layout = Conv2dFilterLayout::kOihw;
  Operand bias = {};
  std::string label = {};
};

struct ConvTranspose2dOptions {
  Sizes padding = {0, 0, 0, 0};
  Sizes strides = {1, 1};
  Sizes dilations = {1, 1};
  Sizes output_padding = {0, 0};
  Sizes output_sizes = {};  ///< Overrides output_padding.
  int64_t groups = 1;
  InputLayout input_layout = InputLayout::kNchw;
  ConvTranspose2dFilterLayout filter_layout = ConvTranspose2dFilterLayout::kIohw;
  Operand bias = {};
  std::string label = {};
};

struct GemmOptions {
  Operand c = {};
  double alpha = 1;
  double beta = 1;
  bool a_transpose = false;
  bool b_transpose = false;
  std::string label = {};
};

struct Pool2dOptions {
  Sizes window_dimensions = {};  ///< The whole image, if empty.
  Sizes padding = {0, 0, 0, 0};
  Sizes strides = {1, 1};
  Sizes dilations = {1, 1};
  InputLayout layout = InputLayout::kNchw;
  RoundingType rounding_type = RoundingType::kFloor;  ///< Later called outputShapeRounding.
  Sizes output_sizes = {};                            ///< Overrides rounding_type.
  std::string label = {};
};

struct Resample2dOptions {
  InterpolationMode mode = InterpolationMode::kNearestNeighbor;
  std::vector<float> scales = {1, 1};
  Sizes sizes = {};  ///< Overrides scales.
  Sizes axes = {2, 3};
  std::string label = {};
};

// ---- Normalisations and reductions ----

struct BatchNormalizationOptions {
  Operand scale = {};
  Operand bias = {};
  int64_t axis = 1;
  double epsilon = 1e-5;
  std::string label = {};
};

struct InstanceNormalizationOptions {
  Operand scale = {};
  Operand bias = {};
  double epsilon = 1e-5;
  InputLayout layout = InputLayout::kNchw;
  std::string label = {};
};

struct LayerNormalizationOptions {
  Operand scale = {};
  Operand bias = {};
  Axes axes = std::nullopt;  ///< All but the first, if left out.
  double epsilon = 1e-5;
  std::string label = {};
};

struct ReduceOptions {
  Axes axes = std::nullopt;  ///< All, if left out.
  bool keep_dimensions = false;
  std::string label = {};
};

struct ArgMinMaxOptions {
  bool keep_dimensions = false;
  DType output_data_type = DType::kInt32;
  std::string label = {};
};

/// The 2024 draft's form. The result is an int64 that counts through the axes in row-major order.
struct ArgMinMaxAxesOptions {
  Axes axes = std::nullopt;  ///< All, if left out.
  bool keep_dimensions = false;
  bool select_last_index = false;
  std::string label = {};
};

struct CumulativeSumOptions {
  bool exclusive = false;
  bool reversed = false;
  std::string label = {};
};

// ---- Data movement ----

/// For gather, gather_elements, scatter_elements and split.
struct AxisOptions {
  int64_t axis = 0;
  std::string label = {};
};

struct PadOptions {
  PaddingMode mode = PaddingMode::kConstant;
  Number value = 0;
  std::string label = {};
};

struct ReverseOptions {
  Axes axes = std::nullopt;  ///< All, if left out.
  std::string label = {};
};

struct SliceOptions {
  Sizes strides = {};  ///< All 1, if empty.
  std::string label = {};
};

struct TransposeOptions {
  Axes permutation = std::nullopt;  ///< Reverses the axes, if left out.
  std::string label = {};
};

struct TriangularOptions {
  bool upper = true;
  int64_t diagonal = 0;
  std::string label = {};
};

// ---- Recurrent operators ----

struct GruOptions {
  Operand bias = {};
  Operand recurrent_bias = {};
  Operand initial_hidden_state = {};
  bool reset_after = true;
  bool return_sequence = false;
  Direction direction = Direction::kForward;
  GruWeightLayout layout = GruWeightLayout::kZrn;
  std::vector<Activation> activations = {Activation::sigmoid(), Activation::tanh()};
  std::string label = {};
};

struct GruCellOptions {
  Operand bias = {};
  Operand recurrent_bias = {};
  bool reset_after = true;
  GruWeightLayout layout = GruWeightLayout::kZrn;
  std::vector<Activation> activations = {Activation::sigmoid(), Activation::tanh()};
  std::string label = {};
};

struct LstmOptions {
  Operand bias = {};
  Operand recurrent_bias = {};
  Operand peephole_weight = {};
  Operand initial_hidden_state = {};
  Operand initial_cell_state = {};
  bool return_sequence = false;
  Direction direction = Direction::kForward;
  LstmWeightLayout layout = LstmWeightLayout::kIofg;
  std::vector<Activation> activations = {Activation::sigmoid(), Activation::tanh(),
                                         Activation::tanh()};
  std::string label = {};
};

struct LstmCellOptions {
  Operand bias = {};
  Operand recurrent_bias = {};
  Operand peephole_weight = {};
  LstmWeightLayout layout = LstmWeightLayout::kIofg;
  std::vector<Activation> activations = {Activation::sigmoid(), Activation::tanh(),
                                         Activation::tanh()};
  std::string label = {};
};

}  // namespace tenon::webnn
