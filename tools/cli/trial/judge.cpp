#include "tools/cli/trial/judge.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/cli/elements.hpp"

namespace tenon::cli {
namespace {

/// The share that is allowed in float32, and the number of roundings in a narrower type.
struct Grade {
  double share;
  double roundings;
};

constexpr Grade kCopying{0, 1};
constexpr Grade kPointwise{1e-4, 8};
constexpr Grade kSumming{5e-4, 24};
constexpr Grade kDeep{1e-3, 64};
constexpr size_t kMostNodesOfShallowGraph = 8;
/// Fewer elements than this may all be near zero by chance, and then show no typical size.
constexpr int64_t kSmallestSample = 32;

constexpr std::string_view kCopyingOps =
    " Abs Ceil Clip Compress Concat DepthToSpace Expand Flatten Floor Gather GatherElements"
    " GatherND GlobalMaxPool Identity Max MaxPool Min Neg OneHot Pad ReduceMax ReduceMin Relu"
    " Reshape Round Sign Slice SpaceToDepth Split Squeeze Tile TopK Transpose Trilu Unsqueeze"
    " Where ";
constexpr std::string_view kPointwiseOps =
    " Add Cast Celu DequantizeLinear Div Elu Erf Exp Gelu HardSigmoid HardSwish LeakyRelu Log Mean"
    " Mish Mul PRelu Pow Reciprocal Selu Sigmoid Softplus Softsign Sqrt Sub Sum Swish Tanh ";

/// The gap between 1 and the next number of a type narrower than float32; otherwise 0.
double rounding_step(DType dtype) {
  if (bits_of(dtype) >= 32) {
    return 0;
  }
  return std::ldexp(1.0, is_float(dtype) ? -small_float(dtype).mantissa_bits : 1 - bits_of(dtype));
}

Grade grade_of(const std::vector<TestNode>& nodes) {
  const auto all_are_among = [&nodes](std::string_view names) {
    return std::all_of(nodes.begin(), nodes.end(), [names](const TestNode& node) {
      return node.domain.empty() && names.find(" " + node.op + " ") != std::string_view::npos;
    });
  };
  if (all_are_among(kCopyingOps)) {
    return kCopying;
  }
  if (nodes.size() == 1 && all_are_among(kPointwiseOps)) {
    return kPointwise;
  }
  return nodes.size() <= kMostNodesOfShallowGraph ? kSumming : kDeep;
}

/// Whether it rounds a computed number to an integer, where the least error can change the result.
bool requantises(const std::vector<TestNode>& nodes) {
  return std::any_of(nodes.begin(), nodes.end(), [](const TestNode& node) {
    return node.op.starts_with("QLinear") || node.op.ends_with("QuantizeLinear");
  });
}

/// The root mean square of the finite elements.
double typical_size(const TensorView& tensor) {
  const int64_t count = tensor.size();
  double squares = 0;
  for (int64_t index = 0; index < count; ++index) {
    const double element = element_at(tensor, index);
    squares += std::isfinite(element * element) ? element * element : 0;
  }
  const double size = std::sqrt(squares / static_cast<double>(std::max<int64_t>(count, 1)));
  return count < kSmallestSample ? std::max(size, 1.0) : size;
}

Comparison judge_tensor(const Array& actual, const Array& expected, const Allowance& allowance) {
  const Tolerance tolerance = tolerance_for(expected, allowance);
  const DType dtype = expected.dtype();
  if (allowance.steps > 0 && is_integer(dtype) && bits_of(dtype) <= 8 && actual.dtype() == dtype) {
    return compare(actual.converted_to(DType::kFloat32).value(),
                   expected.converted_to(DType::kFloat32).value(), {0, allowance.steps});
  }
  return compare(actual.value(), expected.value(), tolerance);
}

}  // namespace

Allowance allowance_for(const TestGraph& graph, DType precision) {
  double step = rounding_step(precision);
  for (const TestPort& input : graph.inputs) {
    step = std::max(step, is_float(input.dtype) ? rounding_step(input.dtype) : 0);
  }
  const Grade grade = grade_of(graph.nodes);
  constexpr double kLevels = 256;
  return {std::max(grade.share, grade.roundings * step),
          requantises(graph.nodes) ? std::max(1.0, 2 * kLevels * step) : 0};
}

Allowance allowance_for_model(DType precision) {
  return {std::max(kDeep.share, kDeep.roundings * rounding_step(precision))};
}

Tolerance tolerance_for(const Array& expected, const Allowance& allowance) {
  if (!is_float(expected.dtype())) {
    return {0, 0};
  }
  const double share =
      allowance.share > 0 ? std::max(allowance.share, rounding_step(expected.dtype())) : 0;
  // Hardware may take subnormal numbers for zero.
  return {share, share * typical_size(expected.view()) + std::numeric_limits<float>::min()};
}

Comparison judge(const TestGraph& graph, const Arrays& actual, const Arrays& expected,
                 const Allowance& allowance) {
  Comparison result;
  for (size_t index = 0; index < expected.size(); ++index) {
    result.merge(judge_tensor(actual[index], expected[index], allowance),
                 fmt::format("output '{}'", graph.outputs[index].name));
  }
  return result;
}

}  // namespace tenon::cli
