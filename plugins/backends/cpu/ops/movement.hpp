// The layout of results that are larger than their input.
#pragma once

#include "cpu/engine/tensor.hpp"

namespace tenon::cpu {

/// Channels last if the input is, and otherwise plain. Its own order will not do, because an axis
/// of size 1 may stand anywhere in that.
Order order_to_grow(const Tensor& input);

}  // namespace tenon::cpu
