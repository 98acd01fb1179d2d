#include "cpu/kernels/bf16_gemm.hpp"

#include <algorithm>

#include "cpu/engine/tensor.hpp"
#include "cpu/kernels/transpose.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxBlockStrips = 16;
constexpr int64_t kBfloat16Bytes = sizeof(Bfloat16);

/// The elements of a strip of a, or of a panel of b.
int64_t strip_size(int64_t depth) {
  return ceil_div(depth, kSquareSide) * kSquareSize;
}

int64_t block_bytes(const Machine& machine) {
  return machine.cache_bytes * 5 / 8;
}

/// How many strips of a stay in the level-2 cache while b passes.
int64_t cached_strips(const Machine& machine, int64_t depth) {
  return std::min(ceil_div(block_bytes(machine), strip_size(depth) * kBfloat16Bytes),
                  kMaxBlockStrips);
}

struct Range {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
  /// The index-th of `parts` nearly equal parts.
  Range part(int64_t index, int64_t parts) const {
    return {first + size() * index / parts, first + size() * (index + 1) / parts};
  }
};

class Bf16Product {
 public:
  Bf16Product(const Machine& machine, const Product& product, const RoundedRows* rounded = nullptr)
      : machine_(machine),
        rounded_(rounded),
        product_(product),
        kernels_(*bf16_kernels(machine.extensions)),
        strips_{0, ceil_div(product.rows, kSquareSide)},
        panels_{0, ceil_div(product.columns, kSquareSide)},
        strip_size_(strip_size(product.depth)),
        panel_size_(strip_size(product.depth + product.unused_depth)),
        b_stays_cached_(panels_.size() * panel_size_ * kBfloat16Bytes <= machine.cache_bytes / 2),
        block_strips_(rounded != nullptr ? kMaxBlockStrips
                                         : cached_strips(machine, product.depth)) {}

  void run_here(Bfloat16* scratch) const { run_strips(strips_, scratch); }

  /// Threads share out the larger of a and b, and each reads all of the other.
  void run_on_all(Bf16Scratch scratch) const {
    const int threads = machine_.pool.size();
    const int64_t cost =
        product_.flops() / 256 + (product_.rows + product_.depth) * product_.columns;
    const auto scratch_of = [&](int worker) {
      return reinterpret_cast<Bfloat16*>(scratch.data + worker * scratch.worker_bytes);
    };
    if (strips_.size() >= 3 * threads && (b_stays_cached_ || product_.rows > product_.columns)) {
      const int64_t parts = b_stays_cached_
                                ? strips_.size()
                                : round_up(ceil_div(strips_.size(), block_strips_), threads);
      machine_.pool.parallel(parts, cost / parts, [&](int64_t begin, int64_t end, int worker) {
        run_strips({strips_.part(begin, parts).first, strips_.part(end - 1, parts).end},
                   scratch_of(worker));
      });
      return;
    }
    const int64_t blocks = ceil_div(strips_.size(), block_strips_);
    for (int64_t block = 0; block < blocks; ++block) {
      share_panels(strips_.part(block, blocks), scratch_of(0), cost / blocks);
    }
  }

 private:
  void run_strips(Range strips, Bfloat16* scratch) const {
    // The first block brings b into the cache, so it should have work to hide that behind.
    const int64_t blocks = ceil_div(strips.size(), b_stays_cached_ ? 1 : block_strips_);
    const bool is_short = strips.size() <= block_strips_ && product_.rows < product_.columns;
    for (int64_t index = 0; index < (is_short ? 1 : blocks); ++index) {
      const Range block = is_short ? strips : strips.part(index, blocks);
      if (rounded_ == nullptr) {
        pack(block, scratch);
      }
      multiply(block, scratch, panels_, !b_stays_cached_ || index == 0);
    }
  }

  void share_panels(Range block, Bfloat16* shared, int64_t cost) const {
    const auto place_of = [&](int64_t strip) {
      return rounded_ != nullptr ? nullptr : shared + (strip - block.first) * strip_size_;
    };
    machine_.pool.parallel(
        rounded_ != nullptr ? 0 : block.size(), strip_size_, [&](int64_t begin, int64_t end, int) {
          pack({block.first + begin, block.first + end}, place_of(block.first + begin));
        });
    const int64_t panels = panels_.size();
    const int64_t threads = machine_.pool.size();
    const int64_t groups =
        panels % threads == 0 ? 1 : std::min(ceil_div(3 * threads, panels), block.size());
    const auto run = [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t group = begin / panels; group * panels < end; ++group) {
        const Range strips = block.part(group, groups);
        const Range own{std::max<int64_t>(begin - group * panels, 0),
                        std::min(end - group * panels, panels)};
        multiply(strips, place_of(strips.first), own, true);
      }
    };
    machine_.pool.parallel(groups * panels, cost / (groups * panels), run);
  }

  int64_t rows_in(Range strips) const {
    return std::min(strips.end * kSquareSide, product_.rows) - strips.first * kSquareSide;
  }

  void pack(Range strips, Bfloat16* to) const {
    for (int64_t strip = strips.first; strip < strips.end; ++strip, to += strip_size_) {
      int64_t offsets[kSquareSide];
      const int64_t rows = rows_in({strip, strip + 1});
      product_.a_rows.list_offsets(product_.first_row + strip * kSquareSide, rows, offsets);
      kernels_.pack_strip({product_.a, std::span(offsets, rows), product_.a_pieces,
                           product_.depth / std::ssize(product_.a_pieces)},
                          kSquareSize, to);
    }
  }

  void multiply(Range strips, const Bfloat16* a, Range panels, bool fetches_b) const {
    const int64_t first_row = strips.first * kSquareSide;
    const int64_t first_column = panels.first * kSquareSide;
    int64_t offsets[kMaxBlockStrips * kSquareSide];
    Bf16Block block{
        .rows = rows_in(strips),
        .columns = std::min(panels.end * kSquareSide, product_.columns) - first_column,
        .squares = strip_size_ / kSquareSize,
        .a = a,
        .strip_stride = strip_size_,
        .b = reinterpret_cast<const Bfloat16*>(product_.b) + panels.first * panel_size_,
        .panel_size = panel_size_,
        .panels_to_fetch = fetches_b ? panels_.end - panels.first : 0,
        .output = product_.output.moved(0, first_column),
        .c_offsets = offsets,
    };
    if (rounded_ != nullptr) {
      block.a = rounded_->data + first_row * kSquareSide;
      block.strip_stride = kSquareSize;
      block.square_offsets = rounded_->square_offsets;
      block.c_offsets = rounded_->c_offsets + first_row;
    } else {
      product_.c_rows.list_offsets(product_.first_row + first_row, block.rows, offsets);
    }
    kernels_.multiply(block);
  }

  const Machine& machine_;
  const RoundedRows* rounded_;
  const Product& product_;
  const Bf16Kernels& kernels_;
  Range strips_;
  Range panels_;
  int64_t strip_size_;
  int64_t panel_size_;
  bool b_stays_cached_;
  int64_t block_strips_;
};

}  // namespace

int64_t packed_bf16_size(int64_t rows, int64_t columns) {
  return ceil_div(columns, kSquareSide) * strip_size(rows) * kBfloat16Bytes / kFloatBytes;
}

void pack_bf16(const Machine& machine, const MatrixView& matrix, float* to) {
  const Bf16Kernels& kernels = *bf16_kernels(machine.extensions);
  auto* square = reinterpret_cast<Bfloat16*>(to);
  for (int64_t column = 0; column < matrix.columns; column += kSquareSide) {
    const int64_t columns = std::min(kSquareSide, matrix.columns - column);
    for (int64_t row = 0; row < matrix.rows; row += kSquareSide, square += kSquareSize) {
      const int64_t rows = std::min(kSquareSide, matrix.rows - row);
      const float* from = matrix.data + row * matrix.row_stride + column * matrix.column_stride;
      if (matrix.column_stride == 1) {
        kernels.pack_square(from, matrix.row_stride, rows, columns, square);
      } else {
        alignas(64) float turned[kSquareSize];
        transpose_kernel(machine.isa)(from, matrix.column_stride, columns, rows, turned,
                                      kSquareSide);
        kernels.pack_square(turned, kSquareSide, rows, columns, square);
      }
    }
  }
}

void pack_bf16_in_parallel(const Machine& machine, const MatrixView& matrix, float* to) {
  machine.pool.parallel(ceil_div(matrix.columns, kSquareSide), 2 * strip_size(matrix.rows),
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          const int64_t first = begin * kSquareSide;
                          MatrixView panels = matrix;
                          panels.data += first * matrix.column_stride;
                          panels.columns = std::min(end * kSquareSide, matrix.columns) - first;
                          pack_bf16(machine, panels, to + packed_bf16_size(matrix.rows, first));
                        });
}

int64_t bf16_scratch_bytes(const Machine& machine, int64_t rows, int64_t depth) {
  const int64_t strip_bytes = strip_size(depth) * kBfloat16Bytes;
  const int64_t strips = std::min(ceil_div(rows, kSquareSide), kMaxBlockStrips);
  return std::min(strips * strip_bytes, block_bytes(machine) + strip_bytes);
}

void multiply_bf16_here(const Machine& machine, const Product& product, std::byte* scratch) {
  if (product.rows > 0 && product.columns > 0) {
    Bf16Product(machine, product).run_here(reinterpret_cast<Bfloat16*>(scratch));
  }
}

void multiply_bf16(const Machine& machine, const Product& product, Bf16Scratch scratch) {
  if (machine.pool.size() == 1) {
    multiply_bf16_here(machine, product, scratch.data);
  } else if (product.rows > 0 && product.columns > 0) {
    Bf16Product(machine, product).run_on_all(scratch);
  }
}

void multiply_bf16(const Machine& machine, const Product& product, const RoundedRows& rows) {
  const Bf16Product work(machine, product, &rows);
  if (machine.pool.size() == 1) {
    work.run_here(nullptr);
  } else {
    work.run_on_all({});
  }
}

}  // namespace tenon::cpu
