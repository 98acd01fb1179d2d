// Reductions, and the other operators that walk along lines: ArgMax, ArgMin and CumSum.
#include <cmath>
#include <limits>
#include <type_traits>

#include "cpu/kernels/types.hpp"
#include "cpu/ops/lines.hpp"
#include "cpu/ops/shape_operands.hpp"

namespace tenon::cpu {
namespace {

enum class LastStep { kNone, kMean, kRoot };

template <class Find>
auto with_number_type(DType dtype, const Find& find) {
  return with_type<float, int32_t, int64_t>(dtype, find);
}

Refusal claim_numbers(Node node) {
  return claim_type(node.input(0), {DType::kFloat32, DType::kInt32, DType::kInt64});
}

Refusal claim_float_data(Node node) {
  return claim_type(node.input(0), {DType::kFloat32});
}

AxisSet reduced_axes(const Binder& binder, Node node) {
  const IntegerList listed(binder, node.input(1));
  AxisSet axes;
  for (int64_t index = 0; index < listed.size(); ++index) {
    axes.set(axis_index(listed[index], binder.dims(node.input(0)).size()));
  }
  return listed.empty() && node.integer("noop_with_empty_axes") == 0 ? axes.set() : axes;
}

template <class T>
void reduce_integers(const Frame& frame, Reduction reduction, LineLayout layout, Address x,
                     Address y) {
  frame.parallel(layout.line_count(), layout.length, [&](int64_t begin, int64_t end, int) {
    for (int64_t line = begin; line < end; ++line) {
      const T* from = frame.data<T>(x) + layout.line_start(line);
      const auto fold = [&](auto total, const auto& merge) {
        for (int64_t at = 0; at < layout.length; ++at) {
          total = merge(total, from[at * layout.inner]);
        }
        frame.data<T>(y)[line] = static_cast<T>(total);
      };
      // Sums and products are unsigned, to wrap around.
      if (reduction == Reduction::kSum) {
        fold(uint64_t{0}, std::plus<uint64_t>());
      } else if (reduction == Reduction::kProduct) {
        fold(uint64_t{1}, std::multiplies<uint64_t>());
      } else if (reduction == Reduction::kMax) {
        fold(std::numeric_limits<T>::min(), [](T a, T b) { return std::max(a, b); });
      } else {
        fold(std::numeric_limits<T>::max(), [](T a, T b) { return std::min(a, b); });
      }
    }
  });
}

void bind_reduction(Binder& binder, Node node, Reduction reduction, LastStep last) {
  const AxisSet axes = reduced_axes(binder, node);
  const LinedInput input(binder, node.input(0), axes);
  const LineLayout layout = input.layout;
  const Address x = input.tensor.address;
  const Address y = output_per_line(binder, node.output(), input, axes).address;
  if (input.tensor.dtype != DType::kFloat32) {
    const auto reduce =
        input.tensor.dtype == DType::kInt32 ? reduce_integers<int32_t> : reduce_integers<int64_t>;
    binder.step("reduce", input.tensor.size(),
                [=](const Frame& frame) { reduce(frame, reduction, layout, x, y); });
    return;
  }
  const auto reduce = line_kernels(binder.isa()).reduce;
  binder.step("reduce", input.tensor.size(), [=](const Frame& frame) {
    layout.parallel(frame, frame.data(x), 1, [&](const Lines& lines, int64_t first) {
      float* to = frame.data(y) + first;
      reduce(reduction, lines, nullptr, to);
      for (int64_t line = 0; last != LastStep::kNone && line < lines.count; ++line) {
        to[line] = last == LastStep::kMean ? to[line] / static_cast<float>(lines.length)
                                           : std::sqrt(to[line]);
      }
    });
  });
}

template <Reduction kReduction, LastStep kLast = LastStep::kNone>
Kernel compile_reduction(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) { bind_reduction(binder, node, kReduction, kLast); };
}

struct Search {
  LineLayout layout;
  bool largest;
  bool prefers_last;
  Address x;
  Address y;
};

/// A NaN beats every number.
template <class T>
void search_lines(const Frame& frame, const Search& search) {
  const LineLayout layout = search.layout;
  const bool largest = search.largest;
  const auto beats = [largest](T a, T b) {
    return (largest ? a > b : a < b) || (std::isnan(a) && !std::isnan(b));
  };
  frame.parallel(layout.line_count(), 4 * layout.length, [&](int64_t begin, int64_t end, int) {
    for (int64_t line = begin; line < end; ++line) {
      const T* from = frame.data<T>(search.x) + layout.line_start(line);
      int64_t place = 0;
      T best = layout.length > 0 ? from[0] : T{};
      for (int64_t at = 1; at < layout.length; ++at) {
        const T value = from[at * layout.inner];
        if (largest ? value < best : value > best) {
          continue;  // by far the commonest case
        }
        if (search.prefers_last ? !beats(best, value) : beats(value, best)) {
          best = value;
          place = at;
        }
      }
      frame.data<int64_t>(search.y)[line] = place;
    }
  });
}

Kernel compile_arg_extreme(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const int axis = axis_index(node.integer("axis"), binder.dims(node.input(0)).size());
    const LinedInput input(binder, node.input(0), axis);
    const Search search{input.layout, node.is("ArgMax"), node.integer("select_last_index") != 0,
                        input.tensor.address,
                        output_per_line(binder, node.output(), input, AxisSet().set(axis)).address};
    const auto run = with_number_type(input.tensor.dtype,
                                      [](auto type) { return search_lines<decltype(type)>; });
    binder.step("arg_extreme", input.tensor.size(),
                [=](const Frame& frame) { run(frame, search); });
  };
}

struct RunningSum {
  LineLayout layout;
  bool exclusive;
  bool reverse;
  Address x;
  Address y;
};

template <class T>
void sum_along_lines(const Frame& frame, const RunningSum& sum) {
  const LineLayout layout = sum.layout;
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
  frame.parallel(layout.line_count(), 4 * layout.length, [&](int64_t begin, int64_t end, int) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t start = layout.line_start(line);
      const T* from = frame.data<T>(sum.x) + start;
      T* to = frame.data<T>(sum.y) + start;
      Total total = 0;
      for (int64_t step = 0; step < layout.length; ++step) {
        const int64_t at = (sum.reverse ? layout.length - 1 - step : step) * layout.inner;
        const Total before = total;
        total += static_cast<Total>(from[at]);
        to[at] = static_cast<T>(sum.exclusive ? before : total);
      }
    }
  });
}

Kernel compile_running_sum(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const LinedInput input(binder, node.input(0), IntegerList(binder, node.input(1))[0]);
    const RunningSum sum{input.layout, node.integer("exclusive") != 0, node.integer("reverse") != 0,
                         input.tensor.address,
                         binder.output_over(node.output(), input.tensor).address};
    const auto run = with_number_type(input.tensor.dtype,
                                      [](auto type) { return sum_along_lines<decltype(type)>; });
    binder.step("running_sum", input.tensor.size(), [=](const Frame& frame) { run(frame, sum); });
  };
}

const Family kReductions{
    {"ArgMax", claim_numbers, compile_arg_extreme},
    {"ArgMin", claim_numbers, compile_arg_extreme},
    {"CumSum", claim_numbers, compile_running_sum},
    {"ReduceL1", claim_float_data, compile_reduction<Reduction::kSumOfMagnitudes>},
    {"ReduceL2", claim_float_data, compile_reduction<Reduction::kSumOfSquares, LastStep::kRoot>},
    {"ReduceMax", claim_numbers, compile_reduction<Reduction::kMax>},
    {"ReduceMean", claim_float_data, compile_reduction<Reduction::kSum, LastStep::kMean>},
    {"ReduceMin", claim_numbers, compile_reduction<Reduction::kMin>},
    {"ReduceProd", claim_numbers, compile_reduction<Reduction::kProduct>},
    {"ReduceSum", claim_numbers, compile_reduction<Reduction::kSum>},
    {"ReduceSumSquare", claim_float_data, compile_reduction<Reduction::kSumOfSquares>},
};

}  // namespace
}  // namespace tenon::cpu
