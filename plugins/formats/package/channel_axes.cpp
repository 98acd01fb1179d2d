#include "channel_axes.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tenon::package {
namespace {

using plugin::Node;
using plugin::Operand;
/// Counts from the end when it is negative, so that it needs no rank.
using Axis = std::optional<int64_t>;

bool is_whole(DType dtype) {
  return dtype != DType::kUndefined && !is_float(dtype);
}

/// The operators that exporters leave between a weight and its reader.
bool passes_weights_on(Node node, size_t input) {
  // A small error would grow without bound in a divisor, and to a whole step in an integer.
  const bool is_cast = node.is("Cast") || node.is("CastLike");
  if ((node.is("Div") && input == 1) || (is_cast && is_whole(node.output(0).dtype()))) {
    return false;
  }
  constexpr std::array<std::string_view, 12> kOperators{
      "Cast",    "CastLike", "Concat", "Div",     "Flatten",   "Mul",
      "Reshape", "Slice",    "Split",  "Squeeze", "Transpose", "Unsqueeze"};
  return std::any_of(kOperators.begin(), kOperators.end(),
                     [node](std::string_view op) { return node.is(op); });
}

/// The first of an operand's labels that the result has, and no other operand.
Axis einsum_axis(std::string equation, size_t input) {
  std::erase(equation, ' ');
  const size_t arrow = std::min(equation.find("->"), equation.size());
  const std::string_view terms = std::string_view(equation).substr(0, arrow);
  std::string_view term = terms;
  for (size_t skipped = 0; skipped < input; ++skipped) {
    term.remove_prefix(term.find(',') + 1);
  }
  term = term.substr(0, term.find(','));
  constexpr size_t kLongestTerm = 1024;  // the equation has not been checked, and may be huge
  for (size_t position = 0; position < std::min(term.size(), kLongestTerm); ++position) {
    const char label = term[position];
    const bool kept = arrow == equation.size() || equation.find(label, arrow) != std::string::npos;
    if (label != '.' && kept && std::count(terms.begin(), terms.end(), label) == 1) {
      const bool after_ellipsis = term.find('.') < position;
      return static_cast<int64_t>(position) - (after_ellipsis ? std::ssize(term) : 0);
    }
  }
  return 0;
}

/// Nothing unless the node takes a weight at this input.
Axis axis_as_read(Node node, size_t input) {
  const Operand operand = node.input(input);
  if (!node.domain().empty()) {
    return 0;
  }
  if (node.is("MatMul")) {
    return input == 0 ? -2 : -1;
  }
  if (node.is("Gemm") && input < 2) {
    return input == 0 ? node.integer("transA") != 0 : node.integer("transB") == 0;
  }
  if ((node.is("Conv") || node.is("DeformConv")) && input == 1) {
    return 0;
  }
  if (node.is("ConvTranspose") && input == 1) {
    // Its weight is [in, out / groups, ...], so a depthwise one has a channel for each input.
    return operand.rank() > 1 && operand.dim(1) == 1 ? 0 : 1;
  }
  if ((node.is("LSTM") || node.is("GRU") || node.is("RNN")) && (input == 1 || input == 2)) {
    return 1;
  }
  if (node.is("Gather") && input == 0) {
    return node.integer("axis");
  }
  return node.is("Einsum") ? einsum_axis(std::string(node.text("equation")), input) : Axis();
}

/// The axis of a node's input that becomes `axis` of its output.
int64_t axis_before(Node node, Operand input, Operand output, int64_t axis) {
  if (input.rank() <= 0 || output.rank() <= 0) {
    return axis;
  }
  const int64_t position = axis < 0 ? axis + output.rank() : axis;
  if (position < 0 || position >= output.rank()) {
    return 0;
  }
  if (node.is("Transpose")) {
    const std::span<const int64_t> order = node.integers("perm");
    return order.empty() ? output.rank() - 1 - position : order[position];
  }
  if (!node.is("Reshape") && !node.is("Flatten") && !node.is("Squeeze") && !node.is("Unsqueeze")) {
    return position - output.rank();
  }
  // The axis in which the output's one begins. In doubles, since an unknown size is a large id.
  double outer = 1;
  for (const int64_t size : output.dims().first(position)) {
    outer *= static_cast<double>(size);
  }
  int64_t found = 0;
  while (found + 1 < input.rank() && static_cast<double>(input.dim(found)) <= outer) {
    outer /= static_cast<double>(input.dim(found++));
  }
  return found;
}

/// For each operand, whether it depends on constants alone.
std::vector<bool> fixed_operands(const plugin::Partition& graph) {
  std::vector<bool> fixed(graph.operands().size());
  for (const Operand operand : graph.operands()) {
    fixed[operand.index()] = operand.is_constant();
  }
  for (const Node node : graph.nodes()) {
    // CastLike reads only the type of its second input.
    const size_t read = node.is("CastLike") ? 1 : node.input_count();
    bool all_fixed = true;
    for (size_t input = 0; input < read; ++input) {
      all_fixed = all_fixed && (!node.input(input) || fixed[node.input(input).index()]);
    }
    for (size_t output = 0; output < node.output_count(); ++output) {
      fixed[node.output(output).index()] = all_fixed;
    }
  }
  return fixed;
}

}  // namespace

std::vector<std::optional<int32_t>> channel_axes(const plugin::Partition& graph) {
  const std::vector<bool> fixed = fixed_operands(graph);
  std::vector<Axis> axes(fixed.size());
  const auto axis_of_input = [&](Node node, size_t input) -> Axis {
    const size_t followed = passes_weights_on(node, input) ? node.output_count() : 0;
    for (size_t index = 0; index < followed; ++index) {
      const Operand output = node.output(index);
      if (axes[output.index()]) {
        return axis_before(node, node.input(input), output, *axes[output.index()]);
      }
    }
    return axis_as_read(node, input);
  };
  // Backwards, from each reader to the constants behind it. Of several readers, the last decides.
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    for (size_t input = 0; input < node->input_count(); ++input) {
      const Operand operand = node->input(input);
      if (operand && fixed[operand.index()] && !axes[operand.index()]) {
        axes[operand.index()] = axis_of_input(*node, input);
      }
    }
  }

  std::vector<std::optional<int32_t>> result(axes.size());
  for (const Operand operand : graph.operands()) {
    const Axis axis = axes[operand.index()];
    if (axis && operand.is_constant() && operand.rank() > 1) {
      const int64_t position = *axis < 0 ? *axis + operand.rank() : *axis;
      result[operand.index()] = std::clamp<int64_t>(position, 0, operand.rank() - 1);
    }
  }
  return result;
}

}  // namespace tenon::package
