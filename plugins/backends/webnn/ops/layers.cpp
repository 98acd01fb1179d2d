// Matrix products and normalisations. Attention and the other normalisations arrive decomposed.
#include <algorithm>

#include "webnn/translation.hpp"

namespace tenon::delegate {
namespace {

/// WebNN multiplies matrices only, so a vector becomes a row or a column.
void matmul(const Site& site, std::string_view op) {
  Sketch& sketch = site.sketch;
  Operand a = site.input(0);
  Operand b = site.input(1);
  Ints shape = site.result_shape();
  if (b.rank() == 1) {
    b = sketch.reshape(b, {b.shape[0], 1});
    shape.push_back(1);
  }
  if (a.rank() == 1) {
    a = sketch.reshape(a, {1, a.shape[0]});
    shape.insert(shape.end() - 1, 1);
  }
  site.set(sketch.reshape(sketch.call(op, {a, b}, a.dtype, shape), site.result_shape()));
}

void gemm(const Site& site, std::string_view op) {
  Operands operands = site.inputs();
  const double beta = site.node.real("beta");
  operands.resize(beta == 0 ? 2 : operands.size());
  site.call(op, std::move(operands),
            {.alpha = site.node.real("alpha"),
             .beta = beta,
             .a_transpose = site.flag("transA"),
             .b_transpose = site.flag("transB")});
}

void softmax(const Site& site, std::string_view op) {
  site.call(op, site.inputs(), {.axis = site.axis(site.node.integer("axis"))});
}

Operands normalisation_inputs(const Site& site) {
  require(site.node.output_count() == 1, "WebNN's normalisations give no statistics");
  Operands operands = site.inputs();
  for (const Operand& operand : operands) {
    require(operand.dtype == operands[0].dtype, "the parameters have a type of their own");
  }
  return operands;
}

void batch_norm(const Site& site, std::string_view op) {
  require(!site.flag("training_mode") && !site.node.output(1) && site.node.input(0).rank() >= 2,
          "WebNN's batchNormalization only applies given statistics along an axis");
  const Operands given = normalisation_inputs(site);
  site.call(op, {given[0], given[3], given[4], given[1], given[2]},
            {.axis = 1, .epsilon = site.node.real("epsilon")});
}

void instance_norm(const Site& site, std::string_view op) {
  require(site.node.input(0).rank() == 4, "WebNN's instanceNormalization takes images");
  site.call(op, normalisation_inputs(site), {.epsilon = site.node.real("epsilon")});
}

void layer_norm(const Site& site, std::string_view op) {
  const int64_t axis = site.axis(site.node.integer("axis"));
  const std::span normalised = site.node.input(0).dims().subspan(axis);
  for (const size_t input : {1, 2}) {
    if (site.has(input)) {
      const std::span dims = site.node.input(input).dims();
      require(std::equal(dims.begin(), dims.end(), normalised.begin(), normalised.end()),
              "WebNN's layerNormalization does not broadcast its parameters");
    }
  }
  site.call(op, normalisation_inputs(site),
            {.axes = axes_between(axis, site.node.input(0).rank()),
             .epsilon = site.node.real("epsilon")});
}

}  // namespace

void add_layer_rules(Rules& rules) {
  rules.insert({
      {"BatchNormalization", {batch_norm, "batchNormalization"}},
      {"Gemm", {gemm, "gemm"}},
      {"InstanceNormalization", {instance_norm, "instanceNormalization"}},
      {"LayerNormalization", {layer_norm, "layerNormalization"}},
      {"MatMul", {matmul, "matmul"}},
      {"Softmax", {softmax, "softmax"}},
  });
}

}  // namespace tenon::delegate
