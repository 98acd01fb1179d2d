// Products whose right-hand side stays encoded. Few rows decode it in registers; many expand one
// block at a time, for the float32 tiles.
#pragma once

#include "cpu/engine/frame.hpp"
#include "cpu/kernels/encoded.hpp"
#include "cpu/kernels/gemm.hpp"

namespace tenon::cpu {

/// What `multiply_encoded` needs for each worker.
int64_t encoded_workspace_bytes(const EncodedMatrix& b, int64_t rows);

/// The product's own `b` is ignored. The rows of a are in one piece.
void multiply_encoded(const Machine& machine, const Product& product, const EncodedMatrix& b,
                      const Frame& frame, Workspace workspace);

/// Decodes all the `depth` elements of a column.
void read_column(Isa isa, const EncodedMatrix& matrix, int64_t column, float* to);

}  // namespace tenon::cpu
