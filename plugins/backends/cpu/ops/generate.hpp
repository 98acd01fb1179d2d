// Tensors that are made from nothing.
#pragma once

#include "cpu/engine/binder.hpp"

namespace tenon::cpu {

/// A temporary of rank 0, whose element is the first bytes of `bits`.
Tensor scalar_of_bits(Binder& binder, DType dtype, uint64_t bits);

}  // namespace tenon::cpu
