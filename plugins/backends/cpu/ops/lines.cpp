#include "cpu/ops/lines.hpp"

namespace tenon::cpu {
namespace {

/// `order`, if no other axis that matters comes between the chosen ones; or else those go last.
Order order_of_lines(const Dims& dims, const Order& order, AxisSet axes) {
  int groups = 0;
  bool inside = false;
  for (const int64_t axis : order) {
    if (dims[axis] != 1) {
      groups += axes[axis] && !inside ? 1 : 0;
      inside = axes[axis];
    }
  }
  if (groups <= 1) {
    return order;
  }
  Order grouped;
  for (const bool chosen : {false, true}) {
    for (const int64_t axis : order) {
      if (axes[axis] == chosen) {
        grouped.push_back(axis);
      }
    }
  }
  return grouped;
}

}  // namespace

LineLayout LineLayout::of(const Dims& dims, const Order& order, AxisSet axes) {
  LineLayout layout;
  for (const int64_t axis : order) {
    if (axes[axis]) {
      layout.length *= dims[axis];
    } else {
      (layout.length == 1 ? layout.outer : layout.inner) *= dims[axis];
    }
  }
  return layout;
}

LinedInput::LinedInput(Binder& binder, Operand operand, AxisSet axes)
    : tensor(binder.input(operand)),
      order(order_of_lines(tensor.dims, tensor.order(), axes)),
      layout(LineLayout::of(tensor.dims, order, axes)) {
  tensor = binder.input(operand, order);
}

Tensor output_per_line(Binder& binder, Operand output, const LinedInput& input, AxisSet axes) {
  Dims dims = input.tensor.dims;
  for (int axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = axes[axis] ? 1 : dims[axis];
  }
  const Tensor result = binder.temporary(output.dtype(), dims, input.order);
  binder.alias(output, *result.reshaped(binder.dims(output)));
  return result;
}

}  // namespace tenon::cpu
