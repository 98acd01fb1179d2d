// Reductions over a set of axes, and running totals along one.
#include <limits>
#include <numeric>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

std::vector<bool> reduced_axes(const Ints& axes, int64_t rank, const Attributes& attributes) {
  if (axes.empty() && !attributes.flag("noop_with_empty_axes")) {
    return axis_mask(iota(0, rank), rank);
  }
  return axis_mask(normalize_axes(axes, rank), rank);
}

void reduce_shapes(Inference& node) {
  const bool keep_dims = node.attributes().flag("keepdims");
  const int64_t rank = node.rank(0);
  const std::optional<Ints> axes = optional_list(node, 1);
  if (!axes) {
    if (keep_dims) {
      node.set_shape(0, unknown_shape(rank));
    } else if (const auto unknown_axes = elements_or_unknown(node, 1)) {
      node.set_shape(0, unknown_shape(rank - std::ssize(*unknown_axes)));
    }
    return;
  }
  const std::vector<bool> reduced = reduced_axes(*axes, rank, node.attributes());
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!reduced[axis]) {
      shape.push_back(node.shape(0)[axis]);
    } else if (keep_dims) {
      shape.emplace_back(1);
    }
  }
  node.set_shape(0, std::move(shape));
}

/// The input with its reduced axes last: one row for each element of the output.
Tensor rows_to_reduce(const Call& call) {
  const Tensor& input = call.input(0);
  const Ints axes = call.has_input(1) ? call.input(1).integers() : Ints{};
  const std::vector<bool> reduced = reduced_axes(axes, input.rank(), call.attributes());
  Ints order = iota(0, input.rank());
  std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return !reduced[axis]; });
  return transposed(input, order);
}

/// `reduce_row(row, dtype)` is generic over the wide types.
template <class ReduceRow>
Kernel reduce_kernel(ReduceRow reduce_row) {
  return [reduce_row](const Call& call) {
    const Tensor rows = rows_to_reduce(call);
    visit_wide(rows.dtype(), [&]<class T>(T) {
      std::vector<T> results(call.output().size());
      std::vector<T> row(rows.size() / std::ssize(results));
      for (size_t i = 0; i < results.size(); ++i) {
        widen<T>(rows, static_cast<int64_t>(i * row.size()), row);
        results[i] = reduce_row(row, rows.dtype());
      }
      narrow(results, call.output());
    });
  };
}

template <class T>
T highest_of(DType dtype) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::numeric_limits<T>::infinity();
  } else {
    const int sign_bits = info_of(dtype).category == Category::kSigned ? 1 : 0;
    return static_cast<T>(UINT64_MAX >> (64 - bits_of(dtype) + sign_bits));
  }
}

template <class T>
T lowest_of(DType dtype) {
  const bool has_sign = is_float(dtype) || info_of(dtype).category == Category::kSigned;
  return has_sign ? -highest_of<T>(dtype) - 1 : 0;
}

constexpr auto kRowSum = []<class T>(const std::vector<T>& row, DType) {
  return std::accumulate(row.begin(), row.end(), T{0}, arithmetic::kAdd);
};

constexpr auto kRowProduct = []<class T>(const std::vector<T>& row, DType) {
  return std::accumulate(row.begin(), row.end(), T{1}, arithmetic::kMultiply);
};

constexpr auto kRowMax = []<class T>(const std::vector<T>& row, DType dtype) {
  return std::accumulate(row.begin(), row.end(), lowest_of<T>(dtype), arithmetic::kMax);
};

constexpr auto kRowMin = []<class T>(const std::vector<T>& row, DType dtype) {
  return std::accumulate(row.begin(), row.end(), highest_of<T>(dtype), arithmetic::kMin);
};

constexpr auto kRowMean = []<class T>(const std::vector<T>& row, DType dtype) {
  return arithmetic::kDivide(kRowSum(row, dtype), static_cast<T>(row.size()));
};

/// Covers the reduction of a whole list of sizes, which is what exporters write.
template <class Combine>
Rule track_reduction(Combine combine) {
  return [combine](Inference& node) {
    const auto elements = node.input(0).known_elements();
    if (elements && !elements->empty() && product(*node.output(0).shape) == 1) {
      set_tracked(node, {std::accumulate(elements->begin() + 1, elements->end(), elements->front(),
                                         combine)});
    }
  };
}

/// Builds reductions over the same axes as a node.
struct SameAxes {
  Value* reduce(std::string_view op, Value* x) const { return reduce(op, x, node.attributes); }
  Value* reduce_keeping_dims(std::string_view op, Value* x) const {
    Attributes attributes = node.attributes;
    attributes.set("keepdims", int64_t{1});
    return reduce(op, x, attributes);
  }
  Value* reduce(std::string_view op, Value* x, const Attributes& attributes) const {
    Values inputs = node.inputs;
    inputs[0] = x;
    return builder.add(op, std::move(inputs), attributes);
  }

  Builder& builder;
  const Node& node;
};

using ReduceFormula = Value* (*)(const SameAxes&, Value* x);

Value* l1_formula(const SameAxes& axes, Value* x) {
  return axes.reduce("ReduceSum", axes.builder.add("Abs", {x}));
}

Value* sum_square_formula(const SameAxes& axes, Value* x) {
  return axes.reduce("ReduceSum", axes.builder.add("Mul", {x, x}));
}

Value* l2_formula(const SameAxes& axes, Value* x) {
  return axes.builder.add("Sqrt", {sum_square_formula(axes, as_real(axes.builder, x))});
}

Value* log_sum_formula(const SameAxes& axes, Value* x) {
  return axes.builder.add("Log", {axes.reduce("ReduceSum", as_real(axes.builder, x))});
}

Value* log_sum_exp_formula(const SameAxes& axes, Value* x) {
  Builder& builder = axes.builder;
  x = as_real(builder, x);
  // Shifting by the maximum keeps Exp in range; keeping that finite avoids inf - inf.
  const double largest = x->type.dtype == DType::kFloat64 ? std::numeric_limits<double>::max()
                                                          : std::numeric_limits<float>::max();
  Value* shift = axes.reduce_keeping_dims("ReduceMax", x);
  shift = with_scalar(builder, "Min", with_scalar(builder, "Max", shift, -largest), largest);
  Value* log_sum = log_sum_formula(axes, builder.add("Exp", {builder.add("Sub", {x, shift})}));
  return builder.add("Add", {log_sum, axes.reduce("ReduceMax", shift)});
}

Value* mean_formula(const SameAxes& axes, Value* x) {
  Builder& builder = axes.builder;
  const std::optional<Ints> listed = optional_list(axes.node, 1);
  if (!listed || !is_float(x->type.dtype)) {
    return nullptr;
  }
  Value* sizes = sizes_of(builder, x);
  if (!listed->empty() || axes.node.attributes.flag("noop_with_empty_axes")) {
    sizes = builder.add("Gather", {sizes, builder.integers(*listed)});
  }
  Value* count = cast(builder, reduce(builder, "ReduceProd", sizes, {0}, false), x->type.dtype);
  return builder.add("Div", {axes.reduce("ReduceSum", x), count});
}

Value* min_formula(const SameAxes& axes, Value* x) {
  if (!is_float(x->type.dtype)) {
    return nullptr;
  }
  return axes.builder.add("Neg", {axes.reduce("ReduceMax", axes.builder.add("Neg", {x}))});
}

Patch patch_of(ReduceFormula formula) {
  if (formula == nullptr) {
    return nullptr;
  }
  return [formula](Builder& builder, const Node& node) {
    Value* result = formula({builder, node}, at_least_float32(builder, node.input(0)));
    return result == nullptr ? Values{} : Values{cast(builder, result, node.output()->type.dtype)};
  };
}

struct Reduction {
  const char* name;
  ReduceFormula formula;
  Kernel kernel = nullptr;
  Rule elements = nullptr;
  Types types = Types::kNumeric;
};

void cumulative_shapes(Inference& node) {
  require_scalar(node, 1);
  if (const std::optional<Ints> axis = node.integers(1)) {
    normalize_axis(axis->at(0), node.rank(0));
  }
  node.set_shape(0, node.shape(0));
}

template <class T, class Combine>
void accumulate_along_axis(const Call& call, T identity, Combine combine) {
  const AroundAxis layout(call.input(0).dims(), scalar_of<int64_t>(call.input(1)));
  const bool exclusive = call.attributes().flag("exclusive");
  const bool reverse = call.attributes().flag("reverse");
  std::vector<T> values = widen<T>(call.input(0));
  for (int64_t outer = 0; outer < layout.outer; ++outer) {
    for (int64_t inner = 0; inner < layout.inner; ++inner) {
      T total = identity;
      for (int64_t step = 0; step < layout.size; ++step) {
        T& value = values[layout.offset(outer, reverse ? layout.size - 1 - step : step, inner)];
        const T before = std::exchange(total, combine(total, value));
        value = exclusive ? before : total;
      }
    }
  }
  narrow(values, call.output());
}

template <class Combine>
Operator cumulative_operator(const char* name, int identity, Combine combine) {
  const auto kernel = [=](const Call& call) {
    visit_wide(call.input(0).dtype(),
               [&]<class T>(T) { accumulate_along_axis<T>(call, identity, combine); });
  };
  return {
      .name = name,
      .inputs = {2},
      .attributes = {{"exclusive", int64_t{0}}, {"reverse", int64_t{0}}},
      .shape_operands = {1},
      .types = data_and_indices(Types::kNumeric),
      .shapes = cumulative_shapes,
      .kernel = kernel,
  };
}

}  // namespace

void add_reduce_operators(OperatorSet& operators) {
  const Reduction reductions[] = {
      {"ReduceSum", nullptr, reduce_kernel(kRowSum), track_reduction(std::plus<>{})},
      {"ReduceProd", nullptr, reduce_kernel(kRowProduct), track_reduction(std::multiplies<>{})},
      {"ReduceMax", nullptr, reduce_kernel(kRowMax), nullptr, Types::kAny},
      {"ReduceMin", min_formula, reduce_kernel(kRowMin), nullptr, Types::kAny},
      {"ReduceMean", mean_formula, reduce_kernel(kRowMean)},
      {"ReduceL1", l1_formula},
      {"ReduceL2", l2_formula},
      {"ReduceLogSum", log_sum_formula},
      {"ReduceLogSumExp", log_sum_exp_formula},
      {"ReduceSumSquare", sum_square_formula},
  };
  for (const Reduction& entry : reductions) {
    operators.add({
        .name = entry.name,
        .inputs = {1, 2},
        .attributes = {{"keepdims", int64_t{1}}, {"noop_with_empty_axes", int64_t{0}}},
        .shape_operands = {1},
        .types = data_and_indices(entry.types),
        .shapes = reduce_shapes,
        .elements = entry.elements,
        .kernel = entry.kernel,
        .decompose = patch_of(entry.formula),
    });
  }
  operators.add(cumulative_operator("CumSum", 0, arithmetic::kAdd));
  operators.add(cumulative_operator("CumProd", 1, arithmetic::kMultiply));
}

}  // namespace tenon
