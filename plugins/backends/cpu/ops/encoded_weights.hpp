// Matrices that a package stores as q8, q4 or fp16, used without expanding them.
#pragma once

#include <optional>

#include "cpu/kernels/encoded.hpp"
#include "cpu/kernels/gemm.hpp"
#include "cpu/ops/epilogue.hpp"

namespace tenon::cpu {

/// Consumes a constant as a matrix whose columns lie along `column_axis`, if it is stored in a form
/// that the kernels read. All that use the same stored bytes share them.
std::optional<EncodedMatrix> keep_encoded(Compiler& compiler, Operand constant, int column_axis);

/// Adds the step for a product that lacks only its pointers.
void bind_encoded_product(Binder& binder, const Product& shape, Address a, const EncodedMatrix& b,
                          const Finish& finish);

/// Adds the step that fills each row of `to` with the column at a checked int64 position.
void gather_encoded(Binder& binder, const EncodedMatrix& table, const Tensor& picks,
                    const Tensor& to);

}  // namespace tenon::cpu
