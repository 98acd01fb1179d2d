// Lets an operator run its matrix products in either precision.
#pragma once

#include "cpu/engine/binder.hpp"
#include "cpu/kernels/gemm.hpp"

namespace tenon::cpu {

/// What the factors are rounded to. The right-hand side must have been packed for it.
enum class Factors { kFloat32, kBfloat16 };

/// bfloat16 if the user has asked for it, and it is faster for a right-hand side of this size.
Factors choose_factors(const Machine& machine, int64_t depth, int64_t columns);

int64_t packed_size(const Machine& machine, Factors factors, int64_t rows, int64_t columns);
/// For bfloat16, one of the matrix's strides must be 1.
void pack_matrix(const Machine& machine, Factors factors, const MatrixView& matrix, float* to);
void pack_matrix_here(const Machine& machine, Factors factors, const MatrixView& matrix, float* to);

class Multiplier {
 public:
  /// For products with at most these rows and this depth.
  Multiplier(Binder& binder, Factors factors, int64_t rows, int64_t depth);

  void on_all_threads(const Frame& frame, const Product& product) const;
  /// For use inside a parallel loop.
  void here(const Frame& frame, int worker, const Product& product) const;

 private:
  const Machine* machine_;
  Factors factors_;
  Workspace scratch_;
};

}  // namespace tenon::cpu
