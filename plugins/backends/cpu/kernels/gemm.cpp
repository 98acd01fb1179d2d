#include "cpu/kernels/gemm.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/kernels/few_rows.hpp"
#include "cpu/kernels/gemm_block.hpp"
#include "cpu/kernels/transpose.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxBlockRows = 44 * kTileRows;
constexpr int64_t kMaxDepth = 512;

/// Cuts a product into blocks that stay in the level-2 cache: an eighth of it holds the part of b
/// in use, an eighth the next part, and five eighths the rows of a.
class Blocking {
 public:
  Blocking(const Machine& machine, const Product& product, int threads)
      : product_(product),
        kernels_(block_kernels(machine.isa)),
        activate_(activate_rows_kernel(machine.isa)),
        pieces_(product.a_pieces),
        piece_length_(product.depth / std::ssize(pieces_)),
        panels_(ceil_div(product.columns, kernels_.panel_columns)) {
    const int64_t cache_floats = machine.cache_bytes / kFloatBytes;
    const int64_t max_depth = std::min(cache_floats / 8 / kernels_.panel_columns, kMaxDepth);
    if (piece_length_ > max_depth) {
      cuts_per_piece_ = ceil_div(piece_length_, max_depth);
      slices_ = cuts_per_piece_ * std::ssize(pieces_);
    } else if (product.depth > max_depth) {
      slices_ = ceil_div(std::ssize(pieces_), max_depth / piece_length_);
    }

    const int64_t slice_depth = std::max<int64_t>(product.depth / slices_, 1);
    const bool b_stays_cached = product.depth * product.columns <= cache_floats / 4;
    const int64_t max_rows =
        b_stays_cached ? 16 * kTileRows
                       : std::clamp(cache_floats * 5 / 8 / slice_depth, kTileRows, kMaxBlockRows);
    row_blocks_ = ceil_div(product.rows, max_rows);
    // Threads share out the larger of a and b, and each reads all of the other.
    if (threads > 1 && product.rows > product.columns) {
      row_blocks_ = round_up(row_blocks_, threads);
    }
    while (threads > 1 && round_up(tasks(), threads) * 8 > tasks() * 9 &&
           product.rows / row_blocks_ >= 4 * kTileRows) {
      ++row_blocks_;
    }
    const int64_t tiles = ceil_div(product.rows, kTileRows);
    row_blocks_ = std::min(row_blocks_, tiles);
    tiles_per_block_ = tiles / row_blocks_;
    longer_blocks_ = tiles % row_blocks_;
    rereads_a_ = tiles_per_block_ * kTileRows * product.depth > cache_floats * 5 / 8;
  }

  /// A task is one block of rows times one panel.
  int64_t tasks() const { return row_blocks_ * panels_; }
  /// Whether a block of a must be fetched again for every call of `run`.
  bool rereads_a() const { return rereads_a_; }

  void run(int64_t begin, int64_t end) const {
    for (int64_t row_block = begin / panels_; row_block * panels_ < end; ++row_block) {
      const int64_t first_task = row_block * panels_;
      run_rows(row_block, std::max<int64_t>(begin - first_task, 0),
               std::min(end - first_task, panels_));
    }
  }

 private:
  /// A range of the depth: several whole pieces, or a part of one.
  struct Slice {
    int64_t first_piece;
    int64_t piece_count;
    int64_t offset;
    int64_t length;
  };

  Slice slice(int64_t index) const {
    if (slices_ == 1) {
      return {0, std::ssize(pieces_), 0, piece_length_};
    }
    if (cuts_per_piece_ > 1) {
      const int64_t cut = index % cuts_per_piece_;
      const int64_t offset = piece_length_ * cut / cuts_per_piece_;
      return {index / cuts_per_piece_, 1, offset,
              piece_length_ * (cut + 1) / cuts_per_piece_ - offset};
    }
    const int64_t first = std::ssize(pieces_) * index / slices_;
    return {first, std::ssize(pieces_) * (index + 1) / slices_ - first, 0, piece_length_};
  }

  int64_t columns_of(int64_t panel) const {
    return std::min(kernels_.panel_columns, product_.columns - panel * kernels_.panel_columns);
  }

  std::span<const float> part_of_b(int64_t panel, const Slice& slice) const {
    const int64_t width = (columns_of(panel) + kernels_.lanes - 1) & -kernels_.lanes;
    const float* start =
        product_.b + panel * kernels_.panel_columns * (product_.depth + product_.unused_depth);
    return {start + (slice.first_piece * piece_length_ + slice.offset) * width,
            static_cast<size_t>(slice.piece_count * slice.length * width)};
  }

  int64_t first_row(int64_t row_block) const {
    const int64_t tiles = row_block * tiles_per_block_ + std::min(row_block, longer_blocks_);
    return std::min(tiles * kTileRows, product_.rows);
  }

  void run_rows(int64_t row_block, int64_t first_panel, int64_t end_panel) const {
    const int64_t first = first_row(row_block);
    int64_t a_offsets[kMaxBlockRows];
    int64_t c_offsets[kMaxBlockRows];
    Block block{
        .rows = first_row(row_block + 1) - first, .a_offsets = a_offsets, .c_offsets = c_offsets};
    product_.a_rows.list_offsets(product_.first_row + first, block.rows, a_offsets);
    product_.c_rows.list_offsets(product_.first_row + first, block.rows, c_offsets);

    for (int64_t index = 0; index < slices_; ++index) {
      const Slice current = slice(index);
      block.a = product_.a + current.offset;
      block.pieces = &pieces_[current.first_piece];
      block.piece_count = current.piece_count;
      block.piece_length = current.length;
      for (int64_t panel = first_panel; panel < end_panel; ++panel) {
        std::span<const float> upcoming;
        if (panel + 1 < end_panel) {
          upcoming = part_of_b(panel + 1, current);
        } else if (index + 1 < slices_) {
          upcoming = part_of_b(first_panel, slice(index + 1));
        } else if (panels_ > 1) {
          upcoming = part_of_b(end_panel < panels_ ? end_panel : 0, slice(0));
        }
        block.upcoming = upcoming.data();
        block.upcoming_bytes = static_cast<int64_t>(upcoming.size_bytes());
        block.b = part_of_b(panel, current).data();
        run_block(block, panel, index == 0, index + 1 == slices_);
      }
    }
  }

  void run_block(Block& block, int64_t panel, bool is_first, bool is_last) const {
    const Destination output = product_.output.moved(0, panel * kernels_.panel_columns);
    const Activation& activation = output.activation;
    block.columns = columns_of(panel);
    block.c = output.data;
    block.scale = output.scale;
    block.bias = is_first ? output.bias : nullptr;
    block.addend = is_first ? output.addend : output.data;
    block.clamps = is_last && activation.kind == Activation::Kind::kClamp;
    block.low = activation.alpha;
    block.high = activation.beta;
    kernels_.multiply(block);
    if (is_last && activation.needs_a_pass()) {
      const bool is_one_run =
          block.c_offsets[block.rows - 1] - block.c_offsets[0] == (block.rows - 1) * block.columns;
      activate_(activation, block.c, block.c_offsets, is_one_run ? 1 : block.rows,
                is_one_run ? block.rows * block.columns : block.columns);
    }
  }

  const Product& product_;
  const BlockKernels& kernels_;
  ActivateRows activate_;
  std::span<const int64_t> pieces_;
  int64_t piece_length_;
  int64_t panels_;
  bool rereads_a_;
  int64_t cuts_per_piece_ = 1;
  int64_t slices_ = 1;
  int64_t row_blocks_ = 1;
  int64_t tiles_per_block_;
  int64_t longer_blocks_;  // which have one tile more
};

}  // namespace

void RowLayout::list_offsets(int64_t first, int64_t count, int64_t* offsets) const {
  const auto [lines, pixels] = inner_sizes;
  const auto [image_stride, line_stride, pixel_stride] = strides;
  if (lines * pixels == 1) {
    for (int64_t row = 0; row < count; ++row) {
      offsets[row] = (first + row) * image_stride;
    }
    return;
  }
  for (int64_t row = 0, line = first / pixels, pixel = first % pixels; row < count;
       ++line, pixel = 0) {
    const int64_t start = line / lines * image_stride + line % lines * line_stride;
    for (; pixel < pixels && row < count; ++pixel, ++row) {
      offsets[row] = start + pixel * pixel_stride;
    }
  }
}

int64_t packed_size(Isa isa, int64_t rows, int64_t columns) {
  return rows * round_up(columns, block_kernels(isa).lanes);
}

void pack_rows(Isa isa, const MatrixView& part, int64_t first_row, int64_t depth, float* to) {
  const BlockKernels& kernels = block_kernels(isa);
  for (int64_t first = 0; first < part.columns; first += kernels.panel_columns) {
    const int64_t columns = std::min(kernels.panel_columns, part.columns - first);
    const int64_t width = round_up(columns, kernels.lanes);
    const float* source = part.data + first * part.column_stride;
    float* target = to + first * depth + first_row * width;
    if (part.column_stride == 1) {
      kernels.pack(source, part.row_stride, part.rows, columns, target);
      continue;
    }
    if (columns < width) {
      std::fill_n(target, part.rows * width, 0.0F);
    }
    if (part.row_stride == 1) {
      transpose_kernel(isa)(source, part.column_stride, columns, part.rows, target, width);
      continue;
    }
    for (int64_t row = 0; row < part.rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        std::memcpy(&target[row * width + column],
                    source + row * part.row_stride + column * part.column_stride, sizeof(float));
      }
    }
  }
}

void pack_rows(const Machine& machine, const MatrixView& part, int64_t first_row, int64_t depth,
               float* to) {
  constexpr int64_t kBandRows = 16;
  machine.pool.parallel(ceil_div(part.rows, kBandRows), 2 * kBandRows * part.columns,
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          for (int64_t row = begin * kBandRows; row < end * kBandRows;
                               row += kBandRows) {
                            MatrixView band = part;
                            band.data += row * part.row_stride;
                            band.rows = std::min(kBandRows, part.rows - row);
                            pack_rows(machine.isa, band, first_row + row, depth, to);
                          }
                        });
}

void pack_matrix(Isa isa, const MatrixView& matrix, float* to) {
  pack_rows(isa, matrix, 0, matrix.rows, to);
}

void pack_matrix(const Machine& machine, const MatrixView& matrix, float* to) {
  const int64_t width = block_kernels(machine.isa).panel_columns;
  machine.pool.parallel(ceil_div(matrix.columns, width), 2 * matrix.rows * width,
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          MatrixView panels = matrix;
                          panels.data += begin * width * matrix.column_stride;
                          panels.columns = std::min(end * width, matrix.columns) - begin * width;
                          pack_matrix(machine.isa, panels, to + begin * width * matrix.rows);
                        });
}

void multiply_here(const Machine& machine, const Product& product) {
  if (product.rows > 0 && product.columns > 0) {
    const Blocking blocking(machine, product, 1);
    blocking.run(0, blocking.tasks());
  }
}

void multiply(const Machine& machine, const Product& product) {
  if (has_few_rows(machine, product)) {
    multiply_few_rows(machine, product);
    return;
  }
  const int64_t cost = product.cost();
  if (machine.pool.size() == 1 || cost < 2 * ThreadPool::kPieceCost || product.rows == 0) {
    multiply_here(machine, product);
    return;
  }
  const Blocking blocking(machine, product, machine.pool.size());
  const int64_t tasks = blocking.tasks();
  // Small parts let a fast thread help a slow one, but each should share the cost of fetching a
  // between two panels.
  const int64_t parts = blocking.rereads_a()
                            ? std::min(tasks, round_up(ceil_div(tasks, 2), machine.pool.size()))
                            : tasks;
  machine.pool.parallel(parts, ceil_div(cost, parts),
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          blocking.run(tasks * begin / parts, tasks * end / parts);
                        });
}

}  // namespace tenon::cpu
