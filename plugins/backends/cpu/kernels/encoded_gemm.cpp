#include "cpu/kernels/encoded_gemm.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#include "cpu/kernels/few_rows.hpp"
#include "cpu/kernels/gemm_block.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxLanes = 16;
/// Up to here, decoding twice in registers costs less than expanding once.
constexpr int64_t kMaxRowsInRegisters = 2 * kMaxDecodingRows;
constexpr int64_t kMaxExpandedBlocks = 12;
constexpr int64_t kMaxExpandedRows = 44 * kTileRows;

/// A task is one call of the kernel for each group of rows.
class DecodingProduct {
 public:
  /// `padded` has room for the rows of a, at the padded depth.
  DecodingProduct(Isa isa, const Product& product, const EncodedMatrix& b, float* padded)
      : isa_(isa),
        product_(product),
        b_(b),
        strips_(b.strips()),
        kernel_(encoded_kernels(isa, b.encoding).few_rows[std::min<int64_t>(product.rows - 1, 2)]) {
    int64_t a_offsets[kMaxRowsInRegisters];
    product.a_rows.list_offsets(product.first_row, product.rows, a_offsets);
    product.c_rows.list_offsets(product.first_row, product.rows, c_offsets_);
    for (int64_t row = 0; row < product.rows; ++row) {
      a_[row] = product.a + a_offsets[row];
      if (b.depth < b.padded_depth()) {
        float* copy = padded + row * b.padded_depth();
        std::fill(std::copy_n(a_[row], b.depth, copy), copy + b.padded_depth(), 0.0F);
        a_[row] = copy;
      }
    }
    std::fill(a_ + product.rows, std::end(a_), a_[0]);
  }

  int64_t tasks() const { return ceil_div(strips_, kernel_.strips); }
  int64_t task_cost() const { return kernel_.strips * b_.lanes * b_.depth * product_.rows / 2; }

  /// The tasks' strips are dealt out so that each stream runs on from one call into the next.
  void run(int64_t begin, int64_t end) const {
    for (int64_t task = 0; task < end - begin; ++task) {
      int64_t wanted[kMaxStrips];
      int64_t read[kMaxStrips];
      for (int64_t stream = 0; stream < kernel_.strips; ++stream) {
        wanted[stream] = begin * kernel_.strips + stream * (end - begin) + task;
        read[stream] = std::min(wanted[stream], strips_ - 1);
        prefetch_terms(read[stream] * b_.lanes);
      }
      for (int64_t first = 0; first < product_.rows; first += kernel_.rows) {
        alignas(64) float sums[kMaxDecodingRows * kMaxStrips * kMaxLanes];
        kernel_.multiply({&b_, a_ + first, read, sums});
        for (int64_t row = first; row < std::min(first + kernel_.rows, product_.rows); ++row) {
          finish_row(sums + (row - first) * kernel_.strips * b_.lanes, row, wanted);
        }
      }
    }
    if (product_.output.activation.kind != Activation::Kind::kNone) {
      const int64_t first = begin * kernel_.strips * b_.lanes;
      const int64_t count = std::min(end * kernel_.strips * b_.lanes, b_.columns) - first;
      activate_rows_kernel(isa_)(product_.output.activation, product_.output.data + first,
                                 c_offsets_, product_.rows, count);
    }
  }

 private:
  /// The weights flush everything else from the caches.
  void prefetch_terms(int64_t column) const {
    const Destination& output = product_.output;
    hwy::Prefetch(output.data + c_offsets_[0] + column);
    if (output.bias != nullptr) {
      hwy::Prefetch(output.bias + column);
    }
  }

  void finish_row(float* sums, int64_t row, const int64_t* strips) const {
    for (int64_t stream = 0; stream < kernel_.strips && strips[stream] < strips_; ++stream) {
      const int64_t column = strips[stream] * b_.lanes;
      store_sums(sums + stream * b_.lanes, std::min(b_.lanes, b_.columns - column),
                 product_.output.moved(c_offsets_[row], column));
    }
  }

  Isa isa_;
  const Product& product_;
  const EncodedMatrix& b_;
  int64_t strips_;
  const StripKernel& kernel_;
  const float* a_[kMaxRowsInRegisters];
  int64_t c_offsets_[kMaxRowsInRegisters];
};

/// A task is one block of rows times one panel.
class ExpandingProduct {
 public:
  ExpandingProduct(const Machine& machine, const Product& product, const EncodedMatrix& b)
      : machine_(machine),
        product_(product),
        b_(b),
        width_(block_kernels(machine.isa).panel_columns),
        panels_(ceil_div(b.columns, width_)),
        row_blocks_(ceil_div(product.rows, kMaxExpandedRows)),
        slices_(ceil_div(b.blocks(), kMaxExpandedBlocks)) {}

  int64_t tasks() const { return row_blocks_ * panels_; }

  void run(int64_t begin, int64_t end, float* expanded) const {
    for (int64_t row_block = begin / panels_; row_block * panels_ < end; ++row_block) {
      const int64_t first_panel = std::max<int64_t>(begin - row_block * panels_, 0);
      const int64_t end_panel = std::min(end - row_block * panels_, panels_);
      // A slice of a stays in the cache while the panels pass.
      for (int64_t slice = 0; slice < slices_; ++slice) {
        for (int64_t panel = first_panel; panel < end_panel; ++panel) {
          multiply_part(row_block, slice, panel, expanded);
        }
      }
    }
  }

 private:
  void multiply_part(int64_t row_block, int64_t slice, int64_t panel, float* expanded) const {
    const int64_t first_row = product_.rows * row_block / row_blocks_;
    const int64_t first_block = b_.blocks() * slice / slices_;
    const int64_t end_block = b_.blocks() * (slice + 1) / slices_;
    const int64_t first_column = panel * width_;

    Product part = product_;
    part.first_row += first_row;
    part.rows = product_.rows * (row_block + 1) / row_blocks_ - first_row;
    part.columns = std::min(width_, b_.columns - first_column);
    part.depth = std::min(end_block * kCodeBlock, b_.depth) - first_block * kCodeBlock;
    part.a += first_block * kCodeBlock;
    part.b = expanded;
    part.output = product_.output.moved(0, first_column);
    if (slice > 0) {
      part.output.bias = nullptr;
      part.output.addend = part.output.data;
    }
    if (slice + 1 < slices_) {
      part.output.activation = {};
    }
    encoded_kernels(machine_.isa, b_.encoding)
        .expand(b_, first_column / b_.lanes, ceil_div(part.columns, b_.lanes), first_block,
                end_block - first_block, expanded);
    multiply_here(machine_, part);
  }

  const Machine& machine_;
  const Product& product_;
  const EncodedMatrix& b_;
  int64_t width_;
  int64_t panels_;
  int64_t row_blocks_;
  int64_t slices_;
};

}  // namespace

int64_t encoded_workspace_bytes(const EncodedMatrix& b, int64_t rows) {
  return kFloatBytes * (rows <= kMaxRowsInRegisters
                            ? rows * b.padded_depth()
                            : kMaxExpandedBlocks * kCodeBlock * kWidestPanel);
}

void multiply_encoded(const Machine& machine, const Product& product, const EncodedMatrix& b,
                      const Frame& frame, Workspace workspace) {
  if (product.rows <= kMaxRowsInRegisters) {
    const DecodingProduct decoding(machine.isa, product, b, frame.data(workspace, 0));
    frame.parallel(decoding.tasks(), decoding.task_cost(),
                   [&](int64_t begin, int64_t end, int /*worker*/) { decoding.run(begin, end); });
    return;
  }
  const ExpandingProduct expanding(machine, product, b);
  const int64_t tasks = expanding.tasks();
  // Each part fetches its rows of a anew, so there are few.
  const int64_t parts = std::min<int64_t>(tasks, 3 * machine.pool.size());
  frame.parallel(parts, product.cost() / parts, [&](int64_t begin, int64_t end, int worker) {
    expanding.run(tasks * begin / parts, tasks * end / parts, frame.data(workspace, worker));
  });
}

void read_column(Isa isa, const EncodedMatrix& matrix, int64_t column, float* to) {
  constexpr int64_t kBlocksAtOnce = 4;
  const auto expand = encoded_kernels(isa, matrix.encoding).expand;
  const int64_t strip = column / matrix.lanes;
  const int64_t lane = column % matrix.lanes;
  for (int64_t block = 0; block < matrix.blocks(); block += kBlocksAtOnce) {
    alignas(64) float rows[kBlocksAtOnce * kCodeBlock * kMaxLanes];
    expand(matrix, strip, 1, block, std::min(kBlocksAtOnce, matrix.blocks() - block), rows);
    const int64_t first = block * kCodeBlock;
    for (int64_t row = 0; row < std::min(kBlocksAtOnce * kCodeBlock, matrix.depth - first); ++row) {
      to[first + row] = rows[row * matrix.lanes + lane];
    }
  }
}

}  // namespace tenon::cpu
