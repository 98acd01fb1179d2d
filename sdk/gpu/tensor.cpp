#include "gpu/tensor.hpp"

#include <algorithm>
#include <numeric>

namespace tenon::gpu {

Order plain_order(int rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_last_order(int rank) {
  Order order = plain_order(rank);
  if (rank > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

int64_t known_product(std::span<const int64_t> dims) {
  const bool known = std::all_of(dims.begin(), dims.end(), [](int64_t size) { return size >= 0; });
  return known ? element_count(dims) : -1;
}

Tensor Tensor::dense(DType dtype, const Dims& dims, const Order& order, Storage storage) {
  Dims strides(dims.size());
  int64_t cells = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = cells;
    cells *= dims[*axis];
  }
  return {dtype, dims, strides, storage};
}

bool Tensor::is_dense(const Order& order) const {
  const Dims wanted = dense(dtype, dims, order, storage).strides;
  return size() == 0 || std::all_of(order.begin(), order.end(), [&](int64_t axis) {
           return dims[axis] == 1 || strides[axis] == wanted[axis];
         });
}

Order Tensor::preferred_order() const {
  const bool is_image = rank() > 2 && dims[1] > 1 && strides[1] == 1;
  return is_image && !is_dense(plain_order(rank())) ? channels_last_order(rank())
                                                    : plain_order(rank());
}

Tensor Tensor::permuted(const Order& permutation) const {
  Tensor view{dtype, {}, {}, storage, offset, halved};
  for (const int64_t axis : permutation) {
    view.dims.push_back(dim(axis));
    view.strides.push_back(stride(axis));
  }
  return view;
}

Tensor Tensor::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Tensor view = *this;
  view.offset += count > 0 ? start * strides[axis] : 0;
  view.dims[axis] = count;
  view.strides[axis] *= count > 1 ? step : 1;
  return view;
}

Tensor Tensor::broadcast_to(const Dims& target) const {
  Tensor view{dtype, target, Dims(target.size()), storage, offset, halved};
  for (int back = 1; back <= std::min(rank(), view.rank()); ++back) {
    view.strides[view.rank() - back] = dim(-back) == 1 ? 0 : stride(-back);
  }
  return view;
}

Tensor Tensor::with_axis(int axis, int64_t count) const {
  Tensor view = *this;
  view.dims.insert(view.dims.begin() + axis, count);
  view.strides.insert(view.strides.begin() + axis, 0);
  return view;
}

Tensor Tensor::without_axes(int first, int count) const {
  Tensor view = *this;
  view.dims.erase(view.dims.begin() + first, view.dims.begin() + first + count);
  view.strides.erase(view.strides.begin() + first, view.strides.begin() + first + count);
  return view;
}

std::optional<Tensor> Tensor::reshaped(const Dims& target) const {
  Tensor view = dense(dtype, target, plain_order(static_cast<int>(target.size())), storage);
  view.offset = offset;
  view.halved = halved;
  if (size() == 0) {
    return view;
  }
  // Both shapes are cut into blocks of equal size. The source's axes in a block must nest evenly.
  int source = rank();
  int64_t source_cells = 1;
  int64_t target_cells = 1;
  int64_t unit = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (source_cells == target_cells) {
      source_cells = target_cells = 1;
    }
    while (source_cells < target_cells * target[axis]) {
      --source;
      if (source_cells == 1) {
        unit = strides[source];
      } else if (dims[source] != 1 && strides[source] != unit * source_cells) {
        return std::nullopt;
      }
      source_cells *= dims[source];
    }
    view.strides[axis] = unit * target_cells;
    target_cells *= target[axis];
  }
  return view;
}

}  // namespace tenon::gpu
