// A node's float32 weights with their axes in another order. Constants are rearranged once.
#pragma once

#include "gpu/ops/product.hpp"

namespace tenon::gpu {

class ArrangedWeights {
 public:
  /// The operand is viewed with `dims`, and its axes are then made to nest in `order`. After
  /// that it is packed, if it is for a product whose form says so.
  ArrangedWeights(Compiler& compiler, Operand operand, Dims dims, Order order,
                  const Product::Form& form = {});

  Tensor bind(Binder& binder) const;

 private:
  Operand operand_;
  Dims dims_;  // empty for its own
  Order order_;
  Tensor uploaded_;
};

}  // namespace tenon::gpu
