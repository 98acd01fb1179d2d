// MatMul and Gemm.
#include <algorithm>

#include "gpu/ops/arranged_weights.hpp"
#include "gpu/ops/product.hpp"
#include "gpu/ops/split_matmul.hpp"

namespace tenon::gpu {
namespace {

Dims leading(const Dims& dims, size_t dropped) {
  return {dims.begin(), dims.end() - std::min(dropped, dims.size())};
}

/// From the sizes of the operands and the result, which may be unknown. When all batches share the
/// matrix on the right, they are the rows of one product.
ProductExtents matmul_extents(const Dims& left, const Dims& right, const Dims& result) {
  const int64_t columns = right.size() > 1 ? right.back() : 1;
  const int64_t depth = std::max(left.back(), right[right.size() - (right.size() > 1 ? 2 : 1)]);
  const int64_t matrices = known_product(leading(right, 2));
  if (matrices == 1) {
    return {1, known_product(leading(left, 1)), columns, depth};
  }
  if (matrices < 0) {  // it may yet turn out to be 1
    return {-1, -1, columns, depth};
  }
  const bool has_rows = left.size() > 1;
  return {known_product(leading(result, has_rows ? 2 : 1)), has_rows ? left[left.size() - 2] : 1,
          columns, depth};
}

Dims declared_dims(Operand operand) {
  return {operand.dims().begin(), operand.dims().end()};
}

/// Dense, and with a matrix for every batch unless one serves them all.
Tensor batched_operand(Binder& binder, Operand operand, const Dims& batch_dims) {
  const Dims own = binder.dims(operand);
  const int64_t matrices = element_count(leading(own, 2));
  if (matrices == 1 || matrices == element_count(batch_dims)) {
    return binder.plain(operand);
  }
  Dims whole = batch_dims;
  whole.insert(whole.end(), own.end() - 2, own.end());
  return binder.dense(binder.input(operand).broadcast_to(whole),
                      plain_order(static_cast<int>(whole.size())));
}

Refusal claim_matmul(Node node) {
  if (node.input(0).rank() < 1 || node.input(1).rank() < 1 || node.output().rank() < 0) {
    return "the ranks must be known";
  }
  return claim_floats(node);
}

Lowering compile_matmul(Compiler& compiler, Node node) {
  if (Lowering split = compile_split_product(compiler, node)) {
    return split;
  }
  const ProductExtents declared = matmul_extents(
      declared_dims(node.input(0)), declared_dims(node.input(1)), declared_dims(node.output()));
  const bool has_columns = node.input(1).rank() > 1;
  Product::Form form{dense_rows(declared.depth), declared};
  form.has_packed_weights = Product::can_pack_weights(compiler, node, form);
  std::optional<ArrangedWeights> packed;
  if (form.has_packed_weights) {
    packed.emplace(compiler, node.input(1), Dims{declared.depth, declared.columns}, plain_order(2),
                   form);
  }
  const Product product(compiler, node, has_columns ? -1 : Product::kNoChannels, form);
  return [node, product, packed, has_columns](Binder& binder) {
    const Dims left_dims = binder.dims(node.input(0));
    const Dims result = binder.dims(node.output());
    const ProductExtents extents = matmul_extents(left_dims, binder.dims(node.input(1)), result);
    const Dims batch_dims = leading(result, (left_dims.size() > 1 ? 1 : 0) + (has_columns ? 1 : 0));
    const Tensor left = batched_operand(binder, node.input(0), batch_dims);
    const Tensor right =
        packed ? packed->bind(binder) : batched_operand(binder, node.input(1), batch_dims);
    const int64_t matrix = extents.rows * extents.depth;
    product.dispatch(binder, {.extents = extents,
                              .left = left,
                              .left_parameters = {left.size() > matrix ? matrix : 0},
                              .right = right,
                              .order = plain_order(static_cast<int>(result.size()))});
  };
}

Product::Bias gemm_bias(Node node, int64_t columns) {
  const Operand bias = node.input(2);
  if (!bias || node.real("beta") == 0) {
    return Product::Bias::kNone;
  }
  const bool is_row = bias.rank() == 1 && bias.dim(0) == columns && node.real("beta") == 1;
  return is_row ? Product::Bias::kByChannel : Product::Bias::kBroadcast;
}

Lowering compile_gemm(Compiler& compiler, Node node) {
  if (Lowering split = compile_split_product(compiler, node)) {
    return split;
  }
  const int row_axis = node.integer("transA") != 0 ? 1 : 0;
  const int column_axis = node.integer("transB") != 0 ? 0 : 1;
  const auto extents_of = [=](const Dims& left, const Dims& right) {
    return ProductExtents{1, left[row_axis], right[column_axis],
                          std::max(left[1 - row_axis], right[1 - column_axis])};
  };
  const ProductExtents declared =
      extents_of(declared_dims(node.input(0)), declared_dims(node.input(1)));
  const Product::Bias bias = gemm_bias(node, declared.columns);
  Product::Form form{dense_rows(declared.depth), declared, bias, node.real("alpha"),
                     node.real("beta")};
  form.has_packed_weights = Product::can_pack_weights(compiler, node, form);
  const ArrangedWeights right(compiler, node.input(1), {}, {1 - column_axis, column_axis}, form);
  const Product product(compiler, node, -1, form);

  return [=](Binder& binder) {
    Product::Operands operands{
        .extents = extents_of(binder.dims(node.input(0)), binder.dims(node.input(1))),
        .left = binder.dense(node.input(0), {row_axis, 1 - row_axis}),
        .left_parameters = {0},
        .right = right.bind(binder),
        .order = plain_order(2)};
    if (bias == Product::Bias::kByChannel) {
      operands.bias = binder.plain(node.input(2));
    } else if (bias == Product::Bias::kBroadcast) {
      operands.bias = binder.plain(node.input(2)).broadcast_to(binder.dims(node.output()));
    }
    product.dispatch(binder, operands);
  };
}

Refusal claim_gemm(Node node) {
  if (node.input(0).rank() != 2 || node.input(1).rank() != 2) {
    return "the ranks must be known";
  }
  return claim_floats(node);
}

const Family kMatrixProducts{
    {"MatMul", claim_matmul, compile_matmul, Halves::kRoundsTwo, splits_right_weight},
    {"Gemm", claim_gemm, compile_gemm, Halves::kRoundsTwo, splits_right_weight}};

}  // namespace
}  // namespace tenon::gpu
