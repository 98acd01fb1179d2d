// Right-hand sides that stay in a package's encoding, and the loops that decode them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/engine/tensor.hpp"
#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

enum class Encoding { kQ8, kQ4, kFp16 };

/// The rows of a matrix that share a q4 scale. The depth of every encoding is padded to it.
inline constexpr int64_t kCodeBlock = 32;
/// The most rows of a that meet the codes in registers at once.
inline constexpr int64_t kMaxDecodingRows = 4;

/// A matrix of `depth` rows, cut into strips that are one vector wide. Each strip is contiguous.
///
///   q8    int8 codes[depth / 4][lanes][4]      float scales[lanes]
///   q4    uint8 pairs[depth / 8][lanes][4]     bfloat16 scales[depth / 32][lanes]
///   fp16  half elements[depth][lanes]
///
/// A lane's four bytes are four that the package stores side by side. Padding decodes to zero.
struct EncodedMatrix {
  Encoding encoding;
  int64_t depth;
  int64_t columns;
  int64_t lanes;
  const std::byte* codes = nullptr;
  const std::byte* scales = nullptr;

  int64_t strips() const { return ceil_div(columns, lanes); }
  int64_t blocks() const { return ceil_div(depth, kCodeBlock); }
  int64_t padded_depth() const { return blocks() * kCodeBlock; }

  int64_t strip_code_bytes() const {
    const int64_t bits = encoding == Encoding::kFp16 ? 16 : (encoding == Encoding::kQ8 ? 8 : 4);
    return padded_depth() * lanes * bits / 8;
  }
  int64_t strip_scale_bytes() const {
    if (encoding == Encoding::kFp16) {
      return 0;
    }
    return lanes * (encoding == Encoding::kQ8 ? kFloatBytes : 2 * blocks());
  }
};

/// Some rows of a, times strips of a matrix.
struct StripProduct {
  const EncodedMatrix* matrix;
  const float* const* a;  // each row, of the padded depth
  const int64_t* strips;
  float* sums;  // [rows][strips][lanes]
};

struct StripKernel {
  int64_t rows;
  int64_t strips;
  void (*multiply)(const StripProduct& product);
};

inline constexpr int64_t kMaxStrips = 8;

struct EncodedKernels {
  /// For up to 1, 2 and 4 rows.
  StripKernel few_rows[3];
  /// Decodes some blocks of rows of adjacent strips, into rows of `strips` vectors.
  void (*expand)(const EncodedMatrix& matrix, int64_t first_strip, int64_t strips,
                 int64_t first_block, int64_t blocks, float* to);
};

const EncodedKernels& encoded_kernels(Isa isa, Encoding encoding);

}  // namespace tenon::cpu
