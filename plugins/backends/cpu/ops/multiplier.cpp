#include "cpu/ops/multiplier.hpp"

#include "cpu/kernels/bf16_block.hpp"
#include "cpu/kernels/bf16_gemm.hpp"

namespace tenon::cpu {

Factors choose_factors(const Machine& machine, int64_t depth, int64_t columns) {
  if (!machine.allows_bf16 || depth <= 0 || columns < kSquareSide / 4) {
    return Factors::kFloat32;
  }
  // Both sizes are padded to whole squares, which the faster instructions must make up for.
  const int64_t padded =
      capped_product({round_up(depth, kSquareSide), round_up(columns, kSquareSide)});
  const int64_t plain = capped_product({depth, round_up(columns, kSquareSide / 2)});
  const bool pays = machine.extensions.amx ? padded <= 2 * plain : 2 * padded <= 3 * plain;
  return pays ? Factors::kBfloat16 : Factors::kFloat32;
}

int64_t packed_size(const Machine& machine, Factors factors, int64_t rows, int64_t columns) {
  return factors == Factors::kBfloat16 ? packed_bf16_size(rows, columns)
                                       : packed_size(machine.isa, rows, columns);
}

void pack_matrix(const Machine& machine, Factors factors, const MatrixView& matrix, float* to) {
  if (factors == Factors::kBfloat16) {
    pack_bf16_in_parallel(machine, matrix, to);
  } else {
    pack_matrix(machine, matrix, to);
  }
}

void pack_matrix_here(const Machine& machine, Factors factors, const MatrixView& matrix,
                      float* to) {
  if (factors == Factors::kBfloat16) {
    pack_bf16(machine, matrix, to);
  } else {
    pack_matrix(machine.isa, matrix, to);
  }
}

Multiplier::Multiplier(Binder& binder, Factors factors, int64_t rows, int64_t depth)
    : machine_(&binder.machine()), factors_(factors) {
  if (factors == Factors::kBfloat16) {
    scratch_ = binder.workspace(bf16_scratch_bytes(*machine_, rows, depth));
  }
}

void Multiplier::on_all_threads(const Frame& frame, const Product& product) const {
  if (factors_ == Factors::kBfloat16) {
    multiply_bf16(*machine_, product, {frame.data<std::byte>(scratch_, 0), scratch_.worker_bytes});
  } else {
    multiply(*machine_, product);
  }
}

void Multiplier::here(const Frame& frame, int worker, const Product& product) const {
  if (factors_ == Factors::kBfloat16) {
    multiply_bf16_here(*machine_, product, frame.data<std::byte>(scratch_, worker));
  } else {
    multiply_here(*machine_, product);
  }
}

}  // namespace tenon::cpu
