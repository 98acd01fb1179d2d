// MatMulInteger with constant weights. The operators that quantise and dequantise around it need no
// kernels of their own: their decompositions run as elementwise chains.
//
// Flipping the top bit turns a signed byte into an unsigned one that is greater by 128. The same
// done to the zero point leaves their difference alone, so one kernel serves all four type pairs.
#include "cpu/engine/binder.hpp"
#include "cpu/engine/compiler.hpp"
#include "cpu/kernels/integer_gemm.hpp"

namespace tenon::cpu {
namespace {

constexpr uint8_t kTopBit = 0x80;

/// A byte matrix's zero points: none, one, or one for each of its lines.
struct ZeroPoints {
  Address address;
  int64_t stride = 0;

  /// `lines` has the sizes of the matrix, with 1 along the sum.
  ZeroPoints(Binder& binder, Operand operand, const Dims& lines) {
    if (!operand) {
      return;
    }
    Tensor values = binder.plain(operand);
    stride = values.size() == 1 ? 0 : 1;
    if (stride != 0) {
      values = values.rank() == 1 ? *values.reshaped({lines[-2], lines[-1]}) : values;
      values = binder.arranged(values.broadcast_to(lines), plain_order(lines.size()));
    }
    address = values.address;
  }

  uint8_t at(const Frame& frame, int64_t line) const {
    return address ? frame.data<uint8_t>(address)[line * stride] : 0;
  }
};

class IntegerProduct {
 public:
  IntegerProduct(Compiler& compiler, Node node)
      : node_(node),
        gemm_(integer_gemm(compiler.isa())),
        depth_(node.input(1).dim(0)),
        columns_(node.input(1).dim(1)),
        padded_depth_(round_up(depth_, gemm_.group)),
        padded_columns_(round_up(columns_, gemm_.panel_columns)),
        a_flip_(node.input(0).dtype() == DType::kInt8 ? kTopBit : 0),
        b_flip_(node.input(1).dtype() == DType::kUint8 ? kTopBit : 0),
        panels_(compiler.pack<int8_t>(node.input(1), "integer_panels",
                                      padded_depth_ * padded_columns_,
                                      [this](TensorView b, int8_t* to) { pack(b, to); })) {}

  void operator()(Binder& binder) const {
    const Tensor a = binder.plain(node_.input(0));
    Dims row_dims = a.dims;
    row_dims[-1] = 1;
    const int64_t rows = row_dims.product();
    const Operands operands{
        rows,
        a.address,
        ZeroPoints(binder, node_.input(2), row_dims),
        ZeroPoints(binder, node_.input(3), {1, columns_}),
        binder.temporary(DType::kInt16, {rows, padded_depth_}).address,
        binder.temporary(DType::kInt32, {rows}).address,
        binder.temporary(DType::kInt32, {padded_columns_}).address,
        binder.output(node_.output()).address,
    };
    binder.step("integer_gemm", 2 * rows * depth_ * columns_, [this, operands](const Frame& frame) {
      prepare(frame, operands);
      multiply_blocks(frame, operands);
    });
  }

 private:
  struct Operands {
    int64_t rows;
    Address a;
    ZeroPoints a_zeros;
    ZeroPoints b_zeros;
    Address centred;
    Address row_sums;
    Address column_zeros;
    Address c;
  };

  void pack(TensorView b, int8_t* to) const {
    const auto* from = static_cast<const uint8_t*>(b.data());
    std::fill_n(to, padded_depth_ * padded_columns_, 0);
    const int64_t width = gemm_.panel_columns;
    const int64_t group = gemm_.group;
    for (int64_t row = 0; row < depth_; ++row) {
      int8_t* line = to + row / group * group * width + row % group;
      for (int64_t first = 0; first < columns_; first += width) {
        const uint8_t* source = from + row * columns_ + first;
        int8_t* target = line + first * padded_depth_;
        for (int64_t column = 0, end = std::min(width, columns_ - first); column < end; ++column) {
          target[column * group] = static_cast<int8_t>(source[column] ^ b_flip_);
        }
      }
    }
  }

  void prepare(const Frame& frame, const Operands& operands) const {
    auto* column_zeros = frame.data<int32_t>(operands.column_zeros);
    for (int64_t column = 0; column < padded_columns_; ++column) {
      const uint8_t zero = column < columns_ ? operands.b_zeros.at(frame, column) : 0;
      column_zeros[column] = (zero ^ b_flip_ ^ kTopBit) - kTopBit;
    }
    frame.parallel(operands.rows, depth_, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        int16_t* to = frame.data<int16_t>(operands.centred) + row * padded_depth_;
        std::fill(to + depth_, to + padded_depth_, 0);
        frame.data<int32_t>(operands.row_sums)[row] =
            gemm_.centre(frame.data<uint8_t>(operands.a) + row * depth_, depth_, a_flip_,
                         operands.a_zeros.at(frame, row) ^ a_flip_, to);
      }
    });
  }

  void multiply_blocks(const Frame& frame, const Operands& operands) const {
    constexpr int64_t kTilesInBlock = 12;
    const int64_t height = std::min(operands.rows, kTilesInBlock * gemm_.tile_rows);
    const int64_t width = gemm_.panel_columns;
    const int64_t panels = padded_columns_ / width;
    const int64_t blocks = ceil_div(operands.rows, height) * panels;
    frame.parallel(blocks, height * width * depth_ / 16, [&](int64_t begin, int64_t end, int) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t row = block / panels * height;
        const int64_t column = block % panels * width;
        gemm_.multiply({
            .a = frame.data<int16_t>(operands.centred) + row * padded_depth_,
            .a_sums = frame.data<int32_t>(operands.row_sums) + row,
            .rows = std::min(height, operands.rows - row),
            .depth = padded_depth_,
            .panel = panels_ + column * padded_depth_,
            .zero_points = frame.data<int32_t>(operands.column_zeros) + column,
            .columns = std::min(width, columns_ - column),
            .c = frame.data<int32_t>(operands.c) + row * columns_ + column,
            .c_stride = columns_,
        });
      }
    });
  }

  Node node_;
  const IntegerGemm& gemm_;
  int64_t depth_;
  int64_t columns_;
  int64_t padded_depth_;
  int64_t padded_columns_;
  uint8_t a_flip_;  // makes `a` unsigned
  uint8_t b_flip_;  // makes `b` signed
  const int8_t* panels_;
};

Refusal claim_matmul_integer(Node node) {
  const bool has_weights = node.input(1).is_constant() && node.input(1).rank() == 2;
  return has_weights ? Refusal() : "the second input is no constant matrix";
}

Kernel compile_matmul_integer(Compiler& compiler, Node node) {
  return IntegerProduct(compiler, node);
}

const Family kIntegerProducts{{"MatMulInteger", claim_matmul_integer, compile_matmul_integer}};

}  // namespace
}  // namespace tenon::cpu
