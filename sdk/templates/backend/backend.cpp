// A Tenon backend. Each function computes one operator; Tenon runs the others elsewhere.
#include <algorithm>

#include "tenon/plugin/kernels.hpp"

namespace {

using namespace tenon;
using namespace tenon::plugin;

void relu(const Call& call) {
  const std::span x = call.input(0).elements<float>();
  const std::span y = call.output().elements<float>();
  std::transform(x.begin(), x.end(), y.begin(), [](float value) { return std::max(value, 0.0F); });
}

void add_bias(const Call& call) {
  const std::span x = call.input(0).elements<float>();
  const std::span bias = call.input(1).elements<float>();
  const std::span y = call.output().elements<float>();
  for (size_t index = 0; index < y.size(); ++index) {
    y[index] = x[index] + bias[index % bias.size()];
  }
}

/// A backend must be right for all that it takes, so it declines other kinds of broadcasting.
Refusal unless_bias(Node node) {
  const std::span x = node.input(0).dims();
  const std::span bias = node.input(1).dims();
  const bool ranks_known = node.input(0).rank() >= 0 && node.input(1).rank() >= 0;
  if (ranks_known && bias.size() <= x.size() &&
      std::equal(bias.rbegin(), bias.rend(), x.rbegin())) {
    return {};
  }
  return "the second input must match the last axes of the first";
}

void matmul(const Call& call) {
  const std::span left = call.input(0).elements<float>();
  const std::span right = call.input(1).elements<float>();
  const std::span product = call.output().elements<float>();
  const int64_t depth = call.input(1).dim(0);
  const int64_t columns = call.input(1).dim(1);
  const int64_t rows = call.output().size() / columns;

  std::fill(product.begin(), product.end(), 0.0F);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t inner = 0; inner < depth; ++inner) {
      const float factor = left[row * depth + inner];
      for (int64_t column = 0; column < columns; ++column) {
        product[row * columns + column] += factor * right[inner * columns + column];
      }
    }
  }
}

Refusal unless_by_matrix(Node node) {
  return node.input(1).rank() == 2 ? Refusal() : "the second input must be a matrix";
}

struct MyBackend : KernelBackend {
  static constexpr const char* kName = "@NAME@";

  MyBackend(Context context, const Settings& /*settings*/) : KernelBackend(context) {
    add("Relu", relu);
    add("Add", add_bias, {.check = unless_bias});
    add("MatMul", matmul, {.check = unless_by_matrix});
  }
};

}  // namespace

TENON_PLUGIN("0.1", MyBackend)
