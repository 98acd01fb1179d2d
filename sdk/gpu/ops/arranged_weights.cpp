#include "gpu/ops/arranged_weights.hpp"

#include <algorithm>

#include "gpu/lanes.hpp"
#include "gpu/parallel.hpp"

namespace tenon::gpu {
namespace {

/// Copies a view of host memory to dense memory, in bands of its last axis that stay in the cache.
std::vector<float> gather_dense(const float* elements, const Tensor& view) {
  constexpr int64_t kBand = 64;
  std::vector<float> dense(view.size());
  const int64_t length = view.dim(-1);
  const int64_t step = view.stride(-1);
  std::vector<int64_t> starts{0};
  for (int axis = view.rank() - 2; axis >= 0; --axis) {
    const size_t inner = starts.size();
    starts.resize(inner * view.dims[axis]);
    for (size_t line = inner; line < starts.size(); ++line) {
      starts[line] = starts[line - inner] + view.strides[axis];
    }
  }
  run_in_parallel(ceil_div(length, kBand), [&](size_t band) {
    const int64_t begin = band * kBand;
    const int64_t end = std::min(begin + kBand, length);
    float* to = dense.data();
    for (const int64_t start : starts) {
      for (int64_t index = begin; index < end; ++index) {
        to[index] = elements[start + index * step];
      }
      to += length;
    }
  });
  return dense;
}

}  // namespace

ArrangedWeights::ArrangedWeights(Compiler& compiler, Operand operand, Dims dims, Order order,
                                 const Product::Form& form)
    : operand_(operand), dims_(std::move(dims)), order_(std::move(order)) {
  if (!operand.is_constant() || known_product(operand.dims()) == 0) {
    return;
  }
  const OpenConstant weights(operand);
  const Dims own(weights.dims().begin(), weights.dims().end());
  const Tensor view = Tensor::dense(DType::kFloat32, dims_.empty() ? own : dims_,
                                    plain_order(static_cast<int>(order_.size())), {});
  std::vector<float> arranged =
      gather_dense(weights.elements<float>().data(), view.permuted(order_));
  if (form.has_packed_weights) {
    arranged = pack_for_lanes(arranged, form.extents.columns);
  }
  uploaded_ = compiler.upload(arranged, operand);
  compiler.consume(operand);
}

Tensor ArrangedWeights::bind(Binder& binder) const {
  if (uploaded_) {
    return uploaded_;
  }
  const Tensor view =
      dims_.empty() ? binder.input(operand_) : binder.plain(operand_).reshaped(dims_).value();
  return binder.dense(view, order_);
}

}  // namespace tenon::gpu
