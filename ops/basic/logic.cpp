// Comparisons, Boolean and bitwise logic, and Where.
#include <cmath>
#include <limits>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/building.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

using BinaryPatch = Value* (*)(Builder&, Value*, Value*);

Value* truth(Builder& builder, bool value) {
  return scalar(builder, DType::kBool, value ? 1 : 0);
}

Tracked tracked_equal(const Dim& a, const Dim& b) {
  if (a == b) {
    return 1;
  }
  return differ(a, b) ? Tracked(0) : std::nullopt;
}

Tracked tracked_less(const Dim& a, const Dim& b) {
  const Dim::Range gap = (b - a).range();
  if (gap.low > 0) {
    return 1;
  }
  return gap.high <= 0 ? Tracked(0) : std::nullopt;
}

Value* either(Builder& builder, const char* comparison, Value* a, Value* b) {
  return builder.add("Or", {builder.add(comparison, {a, b}), builder.add("Equal", {a, b})});
}

/// An operator on two tensors that gives bool.
struct Predicate {
  const char* name;
  Types types;
  Kernel kernel;
  Tracked (*track)(const Dim&, const Dim&);
  BinaryPatch decompose = nullptr;
};

void add_predicate(OperatorSet& operators, const Predicate& entry) {
  Operator op{
      .name = entry.name,
      .inputs = {2},
      .types = same_types(entry.types, DType::kBool),
      .shapes = broadcast_shapes,
      .elements = track_binary(entry.track),
      .kernel = entry.kernel,
  };
  if (entry.decompose != nullptr) {
    op.decompose = [patch = entry.decompose](Builder& builder, const Node& node) -> Values {
      return {patch(builder, node.input(0), node.input(1))};
    };
  }
  operators.add(std::move(op));
}

template <class Function>
Kernel bitwise_kernel(Function function) {
  return [function](const Call& call) { combine_inputs<uint64_t>(call, function); };
}

void add_comparisons(OperatorSet& operators) {
  const Predicate comparisons[] = {
      {"Equal", Types::kAny, binary_kernel(std::equal_to<>{}), tracked_equal},
      {"Less", Types::kNumeric, binary_kernel(std::less<>{}), tracked_less},
      {"Greater", Types::kNumeric, binary_kernel(std::greater<>{}),
       [](const Dim& a, const Dim& b) { return tracked_less(b, a); },
       [](Builder& builder, Value* a, Value* b) {
         return builder.add("Less", {b, a});
       }},
      {"LessOrEqual", Types::kNumeric, binary_kernel(std::less_equal<>{}),
       [](const Dim& a, const Dim& b) { return tracked_less(a, b + 1); },
       [](Builder& builder, Value* a, Value* b) { return either(builder, "Less", a, b); }},
      {"GreaterOrEqual", Types::kNumeric, binary_kernel(std::greater_equal<>{}),
       [](const Dim& a, const Dim& b) { return tracked_less(b, a + 1); },
       [](Builder& builder, Value* a, Value* b) { return either(builder, "Greater", a, b); }},
  };
  for (const Predicate& entry : comparisons) {
    add_predicate(operators, entry);
  }
}

Values decompose_not(Builder& builder, const Node& node) {
  return {builder.add("Where", {node.input(0), truth(builder, false), truth(builder, true)})};
}

void add_connectives(OperatorSet& operators) {
  const Predicate connectives[] = {
      {"And", Types::kBool, bitwise_kernel(std::bit_and<>{}),
       [](const Dim& a, const Dim& b) -> Tracked { return min(a, b); },
       [](Builder& builder, Value* a, Value* b) {
         return builder.add("Where", {a, b, truth(builder, false)});
       }},
      {"Or", Types::kBool, bitwise_kernel(std::bit_or<>{}),
       [](const Dim& a, const Dim& b) -> Tracked { return max(a, b); },
       [](Builder& builder, Value* a, Value* b) {
         return builder.add("Where", {a, truth(builder, true), b});
       }},
      {"Xor", Types::kBool, bitwise_kernel(std::bit_xor<>{}),
       [](const Dim& a, const Dim& b) -> Tracked { return max(a, b) - min(a, b); },
       [](Builder& builder, Value* a, Value* b) {
         return builder.add("Where", {a, builder.add("Not", {b}), b});
       }},
  };
  for (const Predicate& entry : connectives) {
    add_predicate(operators, entry);
  }
  operators.add({
      .name = "Not",
      .types = same_types(Types::kBool),
      .elements = track_elementwise([](const Inference&, auto x) { return 1 - x[0]; }),
      .kernel = [](const Call& call) { map_input<uint64_t>(call, std::logical_not<>{}); },
      .decompose = decompose_not,
  });
}

void shift_types(Inference& node) {
  require_same_type(node, {0, 1});
  require(info_of(node.dtype(0)).category == Category::kUnsigned,
          "input 0 is {}, but must be an unsigned integer type", name_of(node.dtype(0)));
}

void shift_kernel(const Call& call) {
  if (call.attributes().text("direction") == "LEFT") {
    combine_inputs<uint64_t>(call, [](uint64_t x, uint64_t by) { return by < 64 ? x << by : 0; });
  } else {
    combine_inputs<uint64_t>(call, [](uint64_t x, uint64_t by) { return by < 64 ? x >> by : 0; });
  }
}

void add_bitwise(OperatorSet& operators) {
  const std::pair<const char*, Kernel> kernels[] = {
      {"BitwiseAnd", bitwise_kernel(std::bit_and<>{})},
      {"BitwiseOr", bitwise_kernel(std::bit_or<>{})},
      {"BitwiseXor", bitwise_kernel(std::bit_xor<>{})},
  };
  for (const auto& [name, kernel] : kernels) {
    operators.add({
        .name = name,
        .inputs = {2},
        .types = same_types(Types::kInteger),
        .shapes = broadcast_shapes,
        .kernel = kernel,
    });
  }
  operators.add({
      .name = "BitwiseNot",
      .types = same_types(Types::kInteger),
      .kernel = [](const Call& call) { map_input<uint64_t>(call, std::bit_not<>{}); },
  });
  operators.add({
      .name = "BitShift",
      .inputs = {2},
      .attributes =
          {{"direction", std::string(), {"LEFT", "RIGHT"}, AttributeSpec::Presence::kRequired}},
      .types = shift_types,
      .shapes = broadcast_shapes,
      .kernel = shift_kernel,
  });
}

Values decompose_is_nan(Builder& builder, const Node& node) {
  return {builder.add("Not", {builder.add("Equal", {node.input(0), node.input(0)})})};
}

Values decompose_is_inf(Builder& builder, const Node& node) {
  // Some narrow types have no infinity to compare with, and nothing equals NaN.
  Value* x = at_least_float32(builder, node.input(0));
  const auto detect = [&](const char* attribute, double infinity) {
    const bool wanted = node.attributes.flag(attribute);
    return with_scalar(builder, "Equal", x, wanted ? infinity : std::nan(""));
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {builder.add(
      "Or", {detect("detect_negative", -kInfinity), detect("detect_positive", kInfinity)})};
}

void where_types(Inference& node) {
  require_type(node, 0, Types::kBool);
  require_same_type(node, {1, 2});
  node.set_dtype(0, node.dtype(1));
}

void where_kernel(const Call& call) {
  const Tensor& output = call.output();
  const Tensor condition = broadcast_to(call.input(0), output.dims());
  const Tensor if_true = broadcast_to(call.input(1), output.dims());
  broadcast_into(call.input(2), output);
  const int64_t count = output.size();
  for (int64_t i = 0; i < count; ++i) {
    if (condition.data()[i] != std::byte{0}) {
      copy_elements(if_true, i, output, i, 1);
    }
  }
}

Tracked tracked_where(const Inference& /*node*/, std::span<const Dim> operands) {
  // The condition is 0 or 1.
  return operands[0] * operands[1] + (1 - operands[0]) * operands[2];
}

}  // namespace

void add_logic_operators(OperatorSet& operators) {
  add_comparisons(operators);
  add_connectives(operators);
  add_bitwise(operators);
  operators.add({
      .name = "IsNaN",
      .types = same_types(Types::kFloat, DType::kBool),
      .decompose = decompose_is_nan,
  });
  operators.add({
      .name = "IsInf",
      .attributes = {{"detect_negative", int64_t{1}}, {"detect_positive", int64_t{1}}},
      .types = same_types(Types::kFloat, DType::kBool),
      .decompose = decompose_is_inf,
  });
  operators.add({
      .name = "Where",
      .inputs = {3},
      .types = where_types,
      .shapes = broadcast_shapes,
      .elements = track_elementwise(tracked_where),
      .kernel = where_kernel,
  });
}

}  // namespace tenon
