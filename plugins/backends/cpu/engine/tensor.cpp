#include "cpu/engine/tensor.hpp"

#include <cstdlib>
#include <string>

#include "tenon/common.hpp"

namespace tenon::cpu {
namespace {

int checked_rank(size_t rank) {
  if (rank > kMaxRank) {
    throw Error(TENON_ERROR_UNSUPPORTED,
                "the cpu backend handles at most " + std::to_string(kMaxRank) + " axes");
  }
  return static_cast<int>(rank);
}

}  // namespace

Dims::Dims(std::span<const int64_t> values) : size_(checked_rank(values.size())) {
  std::copy(values.begin(), values.end(), values_.begin());
}

Dims Dims::filled(int count, int64_t value) {
  Dims dims;
  dims.size_ = checked_rank(count);
  std::fill(dims.begin(), dims.end(), value);
  return dims;
}

void Dims::insert(int axis, int64_t value) {
  size_ = checked_rank(size_ + 1);
  for (int index = size_ - 1; index > axis; --index) {
    values_[index] = values_[index - 1];
  }
  values_[axis] = value;
}

void Dims::erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --size_;
}

Order plain_order(int rank) {
  Order order = Dims::filled(rank, 0);
  for (int axis = 0; axis < rank; ++axis) {
    order[axis] = axis;
  }
  return order;
}

Order channels_last_order(int rank) {
  Order order = plain_order(rank);
  if (rank > 2) {
    order.erase(1);
    order.push_back(1);
  }
  return order;
}

Tensor Tensor::dense(DType dtype, const Dims& dims, const Order& order, Address address) {
  Tensor tensor{dtype, dims, dims, address};
  int64_t stride = 1;
  for (int place = dims.size() - 1; place >= 0; --place) {
    tensor.strides[order[place]] = stride;
    stride *= dims[order[place]];
  }
  return tensor;
}

Order Tensor::order() const {
  const auto moves = [this](int64_t axis) { return dims[axis] != 1 && strides[axis] != 0; };
  Order axes = plain_order(rank());
  for (int outer = 0; outer < rank(); ++outer) {
    for (int inner = outer + 1; inner < rank() && moves(outer); ++inner) {
      if (moves(inner) && std::abs(strides[axes[inner]]) > std::abs(strides[axes[outer]])) {
        std::swap(axes[outer], axes[inner]);
      }
    }
  }
  return axes;
}

bool Tensor::is_dense(const Order& order) const {
  int64_t stride = 1;
  for (int place = rank() - 1; place >= 0; --place) {
    const int64_t axis = order[place];
    if (dims[axis] != 1 && strides[axis] != stride) {
      return size() == 0;
    }
    stride *= dims[axis];
  }
  return true;
}

Tensor Tensor::permuted(const Order& permutation) const {
  Tensor view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.dims[axis] = dims[permutation[axis]];
    view.strides[axis] = strides[permutation[axis]];
  }
  return view;
}

Tensor Tensor::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Tensor view = *this;
  view.dims[axis] = count;
  if (count > 0) {
    view.address.offset += start * strides[axis] * element_bytes();
  }
  if (count > 1) {
    view.strides[axis] *= step;
  }
  return view;
}

Tensor Tensor::broadcast_to(const Dims& target) const {
  Tensor view{dtype, target, Dims::filled(target.size(), 0), address};
  for (int axis = -1; axis >= -std::min(rank(), target.size()); --axis) {
    view.strides[axis] = dims[axis] == 1 ? 0 : strides[axis];
  }
  return view;
}

std::optional<Tensor> Tensor::reshaped(const Dims& target) const {
  if (size() == 0) {
    return dense(dtype, target, plain_order(target.size()), address);
  }
  // From the innermost axis out, each new axis is cut from a run of evenly spaced elements.
  Tensor view{dtype, target, target, address};
  int source = rank();
  int64_t run = 1;
  int64_t stride = 1;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    while (run % target[axis] != 0) {
      --source;
      if (run == 1) {
        stride = strides[source];
      } else if (dims[source] != 1 && strides[source] != stride * run) {
        return std::nullopt;
      }
      run *= dims[source];
    }
    view.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return view;
}

}  // namespace tenon::cpu
