#include "gpu/long_reductions.hpp"

#include <algorithm>
#include <set>
#include <string>

#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

constexpr int64_t kAnyLength = INT64_MAX;

int64_t most_elements(std::span<const int64_t> dims) {
  const int64_t count = known_product(dims);
  return count >= 0 ? count : kAnyLength;
}

/// Along one axis, or along all from that one on.
int64_t longest_line(Operand operand, int64_t axis, bool to_the_end = false) {
  if (operand.rank() < 0) {
    return kAnyLength;
  }
  const std::span<const int64_t> rest = operand.dims().subspan(axis_index(axis, operand.rank()));
  return most_elements(to_the_end ? rest : rest.first(1));
}

int64_t longest_undivided_reduction(Node node) {
  const auto is_any_of = [node](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), node.op()) != names.end();
  };
  const Operand x = node.input(0);
  if (is_any_of({"ArgMax", "ArgMin", "Hardmax", "LogSoftmax", "Softmax"})) {
    return longest_line(x, node.integer("axis"));
  }
  if (is_any_of({"LayerNormalization", "RMSNormalization"})) {
    return longest_line(x, node.integer("axis"), true);
  }
  if (node.is("InstanceNormalization")) {
    return longest_line(x, 2, true);
  }
  if (is_any_of({"AveragePool", "LpPool", "MaxPool"})) {
    return most_elements(node.integers("kernel_shape"));
  }
  if (node.is("Attention")) {  // over the keys, and over the features of a head
    return std::max(longest_line(node.input(1), -2), longest_line(node.input(1), -1));
  }
  if (is_any_of({"CumProd", "CumSum"})) {  // whose axis is known only at bind
    int64_t longest = x.rank() < 0 ? kAnyLength : 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      longest = std::max(longest, longest_line(x, axis));
    }
    return longest;
  }
  return 0;
}

/// The kernel of one stage: from cells or values, to cells or values.
LineKernel stage_kernel(Compiler& compiler, KernelSpec spec, DType dtype, bool first, bool last) {
  // Only floats lose something in a cell.
  if (is_float(dtype) && !first) {
    spec.buffers[1].type = "float";
    spec.include("#undef VALUE_OF\n#define VALUE_OF(cell) (cell)");
  }
  if (is_float(dtype) && !last) {
    spec.buffers[0].type = "float";
    spec.include("#undef CELL_OF\n#define CELL_OF(value) (value)");
  }
  return {compiler, std::move(spec), 2};
}

/// From [lines, length] to [lines, stretches].
Tensor reduce_stretches(Binder& binder, const LineKernel& kernel, const Tensor& x, int64_t most) {
  const int64_t lines = x.dims[0];
  const int64_t whole = x.dims[1] / most;
  Tensor parts = binder.temporary(x.dtype, {lines, ceil_div(x.dims[1], most)});
  const auto reduce = [&](int64_t first, int64_t count, int64_t length) {
    Tensor stretches = x.sliced(1, first * most, count, most).with_axis(2, length);
    stretches.strides[2] = 1;
    kernel.dispatch(binder, {parts.sliced(1, first, count).with_axis(2, length), stretches}, {2},
                    {1.0F});
  };
  reduce(0, whole, most);
  if (const int64_t rest = x.dims[1] % most; rest > 0) {
    reduce(whole, 1, rest);
  }
  return parts;
}

}  // namespace

Refusal refuse_long_reduction(Node node, const Limits& limits) {
  if (limits.max_reduction == 0 || longest_undivided_reduction(node) <= limits.max_reduction) {
    return std::nullopt;
  }
  return "it may combine more than the max_reduction of " + std::to_string(limits.max_reduction) +
         " terms at once";
}

StagedReduction::StagedReduction(Compiler& compiler, KernelSpec spec, DType dtype, int rank)
    : whole_(compiler, spec, rank) {
  if (compiler.device().limits().max_reduction > 0) {
    stages_ = {stage_kernel(compiler, spec, dtype, true, false),
               stage_kernel(compiler, spec, dtype, false, false),
               stage_kernel(compiler, std::move(spec), dtype, false, true)};
  }
}

void StagedReduction::dispatch(Binder& binder, const Tensor& y, const Tensor& x,
                               const Dims& axes) const {
  Order order = plain_order(x.rank());
  int64_t length = 1;
  for (const int64_t axis : std::set(axes.begin(), axes.end())) {
    std::erase(order, axis);
    order.push_back(axis);
    length *= x.dims[axis];
  }
  const std::vector<Word> divisor{static_cast<float>(length)};
  const int64_t most = binder.device().limits().max_reduction;
  if (!stages_ || length <= most) {
    return whole_.dispatch(binder, {y, x}, axes, divisor);
  }

  const int64_t lines = x.size() / length;
  Tensor parts = binder.dense(x, order).permuted(order).reshaped({lines, length}).value();
  parts = reduce_stretches(binder, stages_->first, parts, most);
  while (parts.dims[1] > most) {
    parts = reduce_stretches(binder, stages_->middle, parts, most);
  }
  const Tensor results = Tensor::dense(y.dtype, {lines}, {0}, y.storage);
  stages_->last.dispatch(binder, {results.with_axis(1, parts.dims[1]), parts}, {1}, divisor);
}

}  // namespace tenon::gpu
