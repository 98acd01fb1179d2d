// MatMul, Gemm and Det.
#include <algorithm>
#include <cmath>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"
#include "ops/nn/products.hpp"

namespace tenon {
namespace {

constexpr const char* kInnerSizes = "the inner sizes of the product";

/// A stack of matrices, and how to step through it in a broadcast batch.
struct MatrixStack {
  MatrixStack(const Ints& dims, int64_t batch_rank) {
    const size_t matrix_rank = std::min<size_t>(dims.size(), 2);
    matrix_size = element_count(std::span(dims).last(matrix_rank));
    strides = broadcast_strides(std::span(dims).first(dims.size() - matrix_rank), batch_rank);
  }

  int64_t offset(const Ints& index) const { return offset_of(index, strides) * matrix_size; }

  int64_t matrix_size;
  Ints strides;
};

template <class T>
void multiply_row(const T* left, const T* right, int64_t depth, int64_t columns, T* result) {
  std::fill_n(result, columns, T{0});
  for (int64_t k = 0; k < depth; ++k) {
    const T factor = left[k];
    for (int64_t column = 0; column < columns; ++column) {
      result[column] += factor * right[k * columns + column];
    }
  }
}

template <class T>
void multiply_stacks(const Tensor& left, const Tensor& right, const Tensor& output) {
  const int64_t rows = left.rank() > 1 ? left.dim(-2) : 1;
  const int64_t depth = left.dim(-1);
  const int64_t columns = right.rank() > 1 ? right.dim(-1) : 1;
  const int64_t batch_rank = std::max({left.rank(), right.rank(), int64_t{2}}) - 2;
  const MatrixStack left_stack(left.dims(), batch_rank);
  const MatrixStack right_stack(right.dims(), batch_rank);
  const std::vector<T> a = widen<T>(left);
  const std::vector<T> b = widen<T>(right);

  std::vector<T> result(columns);
  int64_t written = 0;
  for_each_index(std::span(output.dims()).first(batch_rank), [&](const Ints& index) {
    for (int64_t row = 0; row < rows; ++row, written += columns) {
      allow_interruption();
      multiply_row(a.data() + left_stack.offset(index) + row * depth,
                   b.data() + right_stack.offset(index), depth, columns, result.data());
      narrow<T>(result, output, written);
    }
  });
}

void matmul(const Call& call) {
  // Unsigned arithmetic wraps, and gives the bits of the signed result too.
  const auto multiply =
      is_float(call.output().dtype()) ? multiply_stacks<double> : multiply_stacks<uint64_t>;
  multiply(call.input(0), call.input(1), call.output());
}

void gemm_shapes(Inference& node) {
  Shape a = shape_of_rank(node, 0, 2);
  Shape b = shape_of_rank(node, 1, 2);
  if (node.attributes().flag("transA")) {
    std::swap(a[0], a[1]);
  }
  if (node.attributes().flag("transB")) {
    std::swap(b[0], b[1]);
  }
  unify(a[1], b[0], kInnerSizes);
  require_broadcasts_to(node, 2, {a[0], b[1]});
  node.set_shape(0, {a[0], b[1]});
}

Values decompose_gemm(Builder& builder, const Node& node) {
  const float alpha = node.attributes.real("alpha");
  const float beta = node.attributes.real("beta");
  const bool needs_fractions = is_integer(node.input(0)->type.dtype) &&
                               (alpha != std::trunc(alpha) || beta != std::trunc(beta));
  const auto operand = [&](size_t index) {
    Value* x = node.input(index);
    return needs_fractions ? cast(builder, x, DType::kFloat64) : at_least_float32(builder, x);
  };
  const auto matrix = [&](size_t index, const char* flag) {
    return node.attributes.flag(flag) ? transpose(builder, operand(index), {1, 0}) : operand(index);
  };
  const auto times = [&](Value* x, float factor) {
    return factor == 1 ? x : with_scalar(builder, "Mul", x, factor);
  };

  Value* y = times(builder.add("MatMul", {matrix(0, "transA"), matrix(1, "transB")}), alpha);
  if (node.input(2) != nullptr && beta != 0) {
    y = builder.add("Add", {y, times(operand(2), beta)});
  }
  return as_outputs(builder, node, {y});
}

void det_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  const Shape& x = node.shape(0);
  unify(x[x.size() - 2], x.back(), "the rows and the columns");
  node.set_shape(0, Shape(x.begin(), x.end() - 2));
}

/// Gaussian elimination with partial pivoting, in place.
double determinant(double* matrix, int64_t size) {
  const auto row = [&](int64_t index) { return matrix + index * size; };
  double result = 1;
  for (int64_t step = 0; step < size; ++step) {
    allow_interruption();
    int64_t pivot = step;
    for (int64_t below = step + 1; below < size; ++below) {
      if (std::abs(row(below)[step]) > std::abs(row(pivot)[step])) {
        pivot = below;
      }
    }
    if (row(pivot)[step] == 0) {
      return 0;
    }
    if (pivot != step) {
      std::swap_ranges(row(step), row(step + 1), row(pivot));
      result = -result;
    }
    result *= row(step)[step];
    for (int64_t below = step + 1; below < size; ++below) {
      const double factor = row(below)[step] / row(step)[step];
      for (int64_t column = step; column < size; ++column) {
        row(below)[column] -= factor * row(step)[column];
      }
    }
  }
  return result;
}

void det(const Call& call) {
  const int64_t size = call.input(0).dim(-1);
  std::vector<double> matrices = widen<double>(call.input(0));
  std::vector<double> results(call.output().size());
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    results[i] = determinant(matrices.data() + i * size * size, size);
  }
  narrow(results, call.output());
}

}  // namespace

Shape matmul_shape(const Inference& node, size_t left, size_t right) {
  require_least_rank(node, left, 1);
  require_least_rank(node, right, 1);
  const Shape& a = node.shape(left);
  const Shape& b = node.shape(right);
  const auto rows = a.end() - (a.size() > 1 ? 2 : 1);
  const auto depth = b.end() - (b.size() > 1 ? 2 : 1);
  unify(a.back(), *depth, kInnerSizes);

  Shape shape = broadcast(Shape(a.begin(), rows), Shape(b.begin(), depth));
  if (a.size() > 1) {
    shape.push_back(*rows);
  }
  if (b.size() > 1) {
    shape.push_back(b.back());
  }
  return shape;
}

void add_matrix_operators(OperatorSet& operators) {
  operators.add({
      .name = "MatMul",
      .inputs = {2},
      .traits = kComputeBound,
      .types = same_types(Types::kNumeric),
      .shapes = [](Inference& node) { node.set_shape(0, matmul_shape(node, 0, 1)); },
      .kernel = matmul,
  });
  operators.add({
      .name = "Gemm",
      .inputs = {2, 3},
      .attributes = {{"alpha", 1.0F}, {"beta", 1.0F}, {"transA", 0}, {"transB", 0}},
      .traits = kAnyRank | kComputeBound,
      .types = same_types(Types::kNumeric),
      .shapes = gemm_shapes,
      .decompose = decompose_gemm,
  });
  operators.add({
      .name = "Det",
      .types = same_types(Types::kFloat),
      .shapes = det_shapes,
      .kernel = det,
  });
}

}  // namespace tenon
