// Softmax, LogSoftmax and Hardmax.
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

Values decompose_softmax(Builder& builder, const Node& node) {
  const Ints axes{node.attributes.integer("axis")};
  Value* x = at_least_float32(builder, node.input(0));
  Value* shifted = builder.add("Sub", {x, reduce(builder, "ReduceMax", x, axes)});
  Value* powers = builder.add("Exp", {shifted});
  Value* sum = reduce(builder, "ReduceSum", powers, axes);
  Value* y = node.is("LogSoftmax") ? builder.add("Sub", {shifted, builder.add("Log", {sum})})
                                   : builder.add("Div", {powers, sum});
  return as_outputs(builder, node, {y});
}

void hardmax(const Call& call) {
  const Tensor& input = call.input(0);
  const AroundAxis view(input.dims(),
                        normalize_axis(call.attributes().integer("axis"), input.rank()));
  const std::vector<double> x = widen<double>(input);
  std::vector<double> y(x.size());
  for (int64_t before = 0; before < view.outer; ++before) {
    for (int64_t after = 0; after < view.inner; ++after) {
      int64_t best = view.offset(before, 0, after);
      for (int64_t along = 1; along < view.size; ++along) {
        const int64_t offset = view.offset(before, along, after);
        best = x[offset] > x[best] ? offset : best;
      }
      y[best] = 1;
    }
  }
  narrow(y, call.output());
}

Operator softmax_like(const char* name, void (*kernel)(const Call&), Patch decompose) {
  return {
      .name = name,
      .attributes = {{"axis", -1}},
      .types = same_types(Types::kFloat),
      .shapes = same_shape_with_axis,
      .kernel = kernel,
      .decompose = std::move(decompose),
  };
}

}  // namespace

void add_softmax_operators(OperatorSet& operators) {
  operators.add(softmax_like("Softmax", nullptr, decompose_softmax));
  operators.add(softmax_like("LogSoftmax", nullptr, decompose_softmax));
  operators.add(softmax_like("Hardmax", hardmax, nullptr));
}

}  // namespace tenon
