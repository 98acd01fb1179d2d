// Arithmetic on two or more tensors, with broadcasting.
#include <cmath>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/building.hpp"

namespace tenon {
namespace {

constexpr Arity kVariadic{1, Arity::kMany};

/// With the sign of the dividend, as in C. An integer's is 0 for a divisor of 0.
constexpr auto kRemainder = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
};

/// With the sign of the divisor, as in Python.
constexpr auto kModulo = []<class T>(T a, T b) -> T {
  const T remainder = kRemainder(a, b);
  return remainder != 0 && (remainder > 0) != (b > 0) ? remainder + b : remainder;
};

constexpr auto kIntegerPower = [](int64_t base, int64_t exponent) -> int64_t {
  if (exponent < 0 && base != 1 && base != -1) {
    return 0;
  }
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) {
      result = arithmetic::kMultiply(result, base);
    }
    base = arithmetic::kMultiply(base, base);
  }
  return result;
};

void pow_kernel(const Call& call) {
  if (is_integer(call.input(0).dtype()) && is_integer(call.input(1).dtype())) {
    combine_inputs<int64_t>(call, kIntegerPower);
  } else {
    combine_inputs<double>(call, [](double a, double b) { return std::pow(a, b); });
  }
}

void pow_types(Inference& node) {
  require_type(node, 0, Types::kNumeric);
  require_type(node, 1, Types::kNumeric);
}

void mod_kernel(const Call& call) {
  const bool as_in_c = call.attributes().flag("fmod");
  (as_in_c ? binary_kernel(kRemainder) : binary_kernel(kModulo))(call);
}

Tracked truncated_quotient(const Dim& a, const Dim& b) {
  if (b.range().low < 0) {
    return b.range().high < 0 ? truncated_quotient(-a, -b) : std::nullopt;
  }
  const Dim quotient = floor_div(a, b);
  if (a.range().low >= 0 || quotient * b == a) {
    return quotient;
  }
  return floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
}

Tracked tracked_mod(const Inference& node, std::span<const Dim> operands) {
  const Dim& a = operands[0];
  const Dim& b = operands[1];
  const Tracked quotient =
      node.attributes().flag("fmod") ? truncated_quotient(a, b) : floor_div(a, b);
  return quotient ? Tracked(a - *quotient * b) : std::nullopt;
}

Operator arithmetic_operator(const char* name, Kernel kernel,
                             Tracked (*track)(const Dim&, const Dim&)) {
  return {
      .name = name,
      .inputs = {2},
      .types = same_types(Types::kNumeric),
      .shapes = broadcast_shapes,
      .elements = track_binary(track),
      .kernel = std::move(kernel),
  };
}

Value* combine_pairwise(Builder& builder, std::string_view op, const Values& operands) {
  Value* result = operands[0];
  for (size_t index = 1; index < operands.size(); ++index) {
    result = builder.add(op, {result, operands[index]});
  }
  return result;
}

/// Max or Min, which are primitive on two inputs.
Operator extremum_operator(const char* name, Kernel kernel,
                           Tracked (*track)(const Dim&, const Dim&)) {
  Operator op = arithmetic_operator(name, std::move(kernel), track);
  op.inputs = kVariadic;
  op.decompose = [name](Builder& builder, const Node& node) {
    return node.input_count() == 2 ? Values{}
                                   : Values{combine_pairwise(builder, name, node.inputs)};
  };
  return op;
}

Values decompose_sum(Builder& builder, const Node& node) {
  return {combine_pairwise(builder, "Add", node.inputs)};
}

Values decompose_mean(Builder& builder, const Node& node) {
  Values operands = node.inputs;
  for (Value*& operand : operands) {
    operand = at_least_float32(builder, operand);
  }
  Value* sum = combine_pairwise(builder, "Add", operands);
  Value* mean = with_scalar(builder, "Div", sum, static_cast<double>(operands.size()));
  return {cast(builder, mean, node.output()->type.dtype)};
}

void clip_shapes(Inference& node) {
  require_scalar(node, 1);
  require_scalar(node, 2);
  node.set_shape(0, node.shape(0));
}

Values decompose_clip(Builder& builder, const Node& node) {
  Value* x = node.input(0);
  if (Value* low = node.input(1)) {
    x = builder.add("Max", {x, as_scalar(builder, low)});
  }
  if (Value* high = node.input(2)) {
    x = builder.add("Min", {x, as_scalar(builder, high)});
  }
  return {x};
}

}  // namespace

void add_binary_operators(OperatorSet& operators) {
  operators.add(arithmetic_operator("Add", binary_kernel(arithmetic::kAdd),
                                    [](const Dim& a, const Dim& b) -> Tracked { return a + b; }));
  operators.add(arithmetic_operator("Sub", binary_kernel(arithmetic::kSubtract),
                                    [](const Dim& a, const Dim& b) -> Tracked { return a - b; }));
  operators.add(arithmetic_operator("Mul", binary_kernel(arithmetic::kMultiply),
                                    [](const Dim& a, const Dim& b) -> Tracked { return a * b; }));
  operators.add(arithmetic_operator("Div", binary_kernel(arithmetic::kDivide), truncated_quotient));
  operators.add(extremum_operator("Max", binary_kernel(arithmetic::kMax),
                                  [](const Dim& a, const Dim& b) -> Tracked { return max(a, b); }));
  operators.add(extremum_operator("Min", binary_kernel(arithmetic::kMin),
                                  [](const Dim& a, const Dim& b) -> Tracked { return min(a, b); }));
  operators.add({
      .name = "Mod",
      .inputs = {2},
      .attributes = {{"fmod", int64_t{0}}},
      .types = same_types(Types::kNumeric),
      .shapes = broadcast_shapes,
      .elements = track_elementwise(tracked_mod),
      .kernel = mod_kernel,
  });
  operators.add({
      .name = "Pow",
      .inputs = {2},
      .types = pow_types,
      .shapes = broadcast_shapes,
      .kernel = pow_kernel,
  });
  operators.add({
      .name = "Sum",
      .inputs = kVariadic,
      .types = same_types(Types::kNumeric),
      .shapes = broadcast_shapes,
      .decompose = decompose_sum,
  });
  operators.add({
      .name = "Mean",
      .inputs = kVariadic,
      .types = same_types(Types::kFloat),
      .shapes = broadcast_shapes,
      .decompose = decompose_mean,
  });
  operators.add({
      .name = "Clip",
      .inputs = {1, 3},
      .types = same_types(Types::kNumeric),
      .shapes = clip_shapes,
      .decompose = decompose_clip,
  });
}

}  // namespace tenon
