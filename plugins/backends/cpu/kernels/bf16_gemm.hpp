// Matrix products whose factors are rounded to bfloat16. Sums and results stay in float32.
#pragma once

#include "cpu/kernels/bf16_block.hpp"
#include "cpu/kernels/gemm.hpp"

namespace tenon::cpu {

/// How many floats' worth of memory a right-hand side takes once packed.
int64_t packed_bf16_size(int64_t rows, int64_t columns);
/// On the calling thread. One of the matrix's strides is 1.
void pack_bf16(const Machine& machine, const MatrixView& matrix, float* to);
void pack_bf16_in_parallel(const Machine& machine, const MatrixView& matrix, float* to);

/// Where the rows of a are rounded to, with a 64-byte aligned part for each worker.
struct Bf16Scratch {
  std::byte* data;
  int64_t worker_bytes;
};

/// Enough for any product with at most these rows and this depth.
int64_t bf16_scratch_bytes(const Machine& machine, int64_t rows, int64_t depth);

/// These are like `multiply` and `multiply_here`, for a depth above zero.
void multiply_bf16(const Machine& machine, const Product& product, Bf16Scratch scratch);
void multiply_bf16_here(const Machine& machine, const Product& product, std::byte* scratch);

/// A left-hand side that is in bfloat16 already, in squares that may overlap.
struct RoundedRows {
  const Bfloat16* data;           // a row is 32 elements after the one before
  const int64_t* square_offsets;  // along the depth
  const int64_t* c_offsets;       // of each row; negative if it is not wanted
};

/// On all threads, with `rows` in place of the product's a and its layouts.
void multiply_bf16(const Machine& machine, const Product& product, const RoundedRows& rows);

}  // namespace tenon::cpu
