// Mathematical functions of one element.
#include <cmath>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/building.hpp"

namespace tenon {
namespace {

using UnaryPatch = Value* (*)(Builder&, Value*);

Value* ceil_from_floor(Builder& builder, Value* x) {
  return builder.add("Neg", {builder.add("Floor", {builder.add("Neg", {x})})});
}

Value* reciprocal_from_div(Builder& builder, Value* x) {
  return builder.add("Div", {scalar_like(builder, x, 1), x});
}

Value* neg_from_mul(Builder& builder, Value* x) {
  return with_scalar(builder, "Mul", x, -1);
}

Value* abs_from_max(Builder& builder, Value* x) {
  if (info_of(x->type.dtype).category == Category::kUnsigned) {
    return x;
  }
  // Adding zero turns a negative zero into a positive one.
  return with_scalar(builder, "Add", builder.add("Max", {x, builder.add("Neg", {x})}), 0);
}

struct RealFunction {
  const char* name;
  double (*function)(double);
  UnaryPatch decompose = nullptr;
  Types types = Types::kFloat;
};

constexpr RealFunction kRealFunctions[] = {
    {"Acos", [](double x) { return std::acos(x); }},
    {"Acosh", [](double x) { return std::acosh(x); }},
    {"Asin", [](double x) { return std::asin(x); }},
    {"Asinh", [](double x) { return std::asinh(x); }},
    {"Atan", [](double x) { return std::atan(x); }},
    {"Atanh", [](double x) { return std::atanh(x); }},
    {"Ceil", [](double x) { return std::ceil(x); }, ceil_from_floor},
    {"Cos", [](double x) { return std::cos(x); }},
    {"Cosh", [](double x) { return std::cosh(x); }},
    {"Erf", [](double x) { return std::erf(x); }, nullptr, Types::kNumeric},
    {"Exp", [](double x) { return std::exp(x); }},
    {"Floor", [](double x) { return std::floor(x); }},
    {"Log", [](double x) { return std::log(x); }},
    {"Reciprocal", [](double x) { return 1 / x; }, reciprocal_from_div},
    {"Round", [](double x) { return std::nearbyint(x); }},
    {"Sin", [](double x) { return std::sin(x); }},
    {"Sinh", [](double x) { return std::sinh(x); }},
    {"Sqrt", [](double x) { return std::sqrt(x); }},
    {"Tan", [](double x) { return std::tan(x); }},
    {"Tanh", [](double x) { return std::tanh(x); }},
};

Patch patch_of(UnaryPatch patch) {
  if (patch == nullptr) {
    return nullptr;
  }
  return [patch](Builder& builder, const Node& node) -> Values {
    return {patch(builder, node.input(0))};
  };
}

constexpr auto kAbsolute = []<class T>(T x) {
  return std::signbit(x) ? arithmetic::kNegate(x) : x;
};

constexpr auto kSign = []<class T>(T x) {
  if (x == 0 || std::isnan(x)) {
    return x;
  }
  return static_cast<T>(x > 0 ? 1 : -1);
};

}  // namespace

void add_unary_operators(OperatorSet& operators) {
  for (const RealFunction& entry : kRealFunctions) {
    operators.add({
        .name = entry.name,
        .types = same_types(entry.types),
        .kernel = [&entry](const Call& call) { map_input<double>(call, entry.function); },
        .decompose = patch_of(entry.decompose),
    });
  }
  operators.add({
      .name = "Neg",
      .types = same_types(Types::kNumeric),
      .elements = track_elementwise([](const Inference&, auto x) { return -x[0]; }),
      .kernel = unary_kernel(arithmetic::kNegate),
      .decompose = patch_of(neg_from_mul),
  });
  operators.add({
      .name = "Abs",
      .types = same_types(Types::kNumeric),
      .elements = track_elementwise([](const Inference&, auto x) { return max(x[0], -x[0]); }),
      .kernel = unary_kernel(kAbsolute),
      .decompose = patch_of(abs_from_max),
  });
  operators.add({
      .name = "Sign",
      .types = same_types(Types::kNumeric),
      .kernel = unary_kernel(kSign),
  });
}

}  // namespace tenon
