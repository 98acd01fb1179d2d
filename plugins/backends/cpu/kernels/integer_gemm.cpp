#include "cpu/kernels/integer_gemm.hpp"

#include "cpu/kernels/integer_tiles.hpp"

namespace tenon::cpu {
namespace {

using IntegerMethod = IntegerWeights::Method;

constexpr int64_t kCacheLine = 64;

/// An odd number of cache lines, so that the rows fall into different sets of the cache.
int64_t gathered_row_bytes(int64_t depth) {
  return (ceil_div(depth, kCacheLine) | 1) * kCacheLine;
}

int64_t copies_of_a_row(const IntegerWeights& weights) {
  return weights.method == IntegerMethod::kWords ? 3 : 1;
}

}  // namespace

/// Its memory has a cache line that says which block it holds, a sum for each row, the rows, and
/// then the rows as words.
class IntegerGemm::Worker {
 public:
  static constexpr int64_t kNoBlock = -1;

  Worker(const IntegerGemm& gemm, const IntegerOperands& operands, uint8_t* memory)
      : gemm_(gemm),
        weights_(gemm.weights_),
        operands_(operands),
        kernels_(integer_kernels(gemm.machine_.isa)),
        sums_kernels_(sums_kernels(gemm.machine_.isa)),
        held_block_(*reinterpret_cast<int64_t*>(memory)),
        row_sums_(reinterpret_cast<int32_t*>(memory + kCacheLine)),
        bytes_(memory + header_bytes(gemm.block_rows_)),
        words_(bytes_ + gemm.block_rows_ * gemm.row_bytes_) {}

  static int64_t header_bytes(int64_t rows) {
    return kCacheLine + round_up(rows * static_cast<int64_t>(sizeof(int32_t)), kCacheLine);
  }

  /// A task is one panel for one block of rows.
  void run(int64_t begin, int64_t end) {
    const bool is_emulated = gemm_.machine_.extensions.emulated;
    switch (weights_.method) {
      case IntegerMethod::kWords:
        return run(begin, end, kernels_.multiply_words);
      case IntegerMethod::kPairs:
        return run(begin, end, kernels_.multiply_pairs);
      case IntegerMethod::kQuads:
        return run(begin, end,
                   is_emulated ? kernels_.multiply_emulated_quads : kernels_.multiply_quads);
      case IntegerMethod::kTiles:
#ifdef __x86_64__
        return is_emulated ? run(begin, end, TileMultiplier<ModelTiles>())
                           : run(begin, end, TileMultiplier<HardwareTiles>());
#endif
        break;
    }
  }

 private:
  template <class Multiply>
  void run(int64_t begin, int64_t end, Multiply&& multiply) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t panel = task % weights_.panels();
      const int64_t group = panel / weights_.group_panels;
      first_row_ = task / weights_.panels() * gemm_.block_rows_;
      rows_ = std::min(gemm_.block_rows_, gemm_.rows_ - first_row_);
      if (const int64_t block = task / weights_.group_panels; block != held_block_) {
        gather(group);
        held_block_ = block;
      }
      multiply_panel(group, panel, multiply);
    }
  }

  void gather(int64_t group) {
    Patches patches = operands_.patches;
    patches.data += group * patches.channels;
    kernels_.gather(patches, first_row_, rows_, bytes_, gemm_.row_bytes_);
    for (int64_t row = 0; row < rows_ && operands_.has_weight_zeros; ++row) {
      const uint32_t sum = kernels_.sum_bytes(bytes_ + row * gemm_.row_bytes_, weights_.depth);
      row_sums_[row] =
          static_cast<int32_t>(sum - weights_.depth * operands_.input_zeros.at(first_row_ + row));
    }
    if (weights_.method == IntegerMethod::kWords) {
      kernels_.to_words(bytes_, rows_ * gemm_.row_bytes_, words_);
    }
  }

  template <class Multiply>
  void multiply_panel(int64_t group, int64_t panel, Multiply& multiply) {
    const bool has_words = weights_.method == IntegerMethod::kWords;
    const int64_t in_group = weights_.first_column(panel);
    IntegerBlock block{
        .a = has_words ? words_ : bytes_,
        .a_stride = gemm_.row_bytes_ * (has_words ? 2 : 1),
        .depth = weights_.padded_depth,
        .panel = weights_.panel_data(panel),
        .columns = std::min(kSumColumns, weights_.padded_columns - in_group),
        .sums = sums_,
    };
    // What follows the last panel is usually the first of the next layer.
    block.upcoming = block.panel + block.columns * block.depth;
    block.upcoming_bytes = kSumColumns * block.depth / ceil_div(rows_, gemm_.chunk_rows_);
    SumsBlock place{.sums = sums_,
                    .stride = kSumColumns,
                    .first_column = group * weights_.columns + in_group,
                    .columns = std::min(kSumColumns, weights_.columns - in_group)};

    for (int64_t row = 0; row < rows_; row += gemm_.chunk_rows_) {
      place.first_row = first_row_ + row;
      place.rows = block.rows = std::min(gemm_.chunk_rows_, rows_ - row);
      prefetch_destination(place);
      multiply(block);
      if (weights_.remainders != nullptr) {
        kernels_.add_remainders(block, weights_.remainders + weights_.remainder_starts[panel],
                                weights_.remainders + weights_.remainder_starts[panel + 1]);
      }
      subtract_zero_points(place);
      sums_kernels_.finish(operands_.destination, place);
      block.a += block.rows * block.a_stride;
      block.upcoming += block.upcoming_bytes;
    }
  }

  /// The processor does not foresee rows that lie far apart.
  void prefetch_destination(const SumsBlock& place) const {
    const SumsDestination& destination = operands_.destination;
    if (destination.kind != SumsDestination::Kind::kBytes) {
      return;
    }
    const uint8_t* line = destination.residual != nullptr
                              ? destination.residual
                              : static_cast<const uint8_t*>(destination.data);
    line += place.first_row * destination.columns + place.first_column;
    for (int64_t row = 0; row < place.rows; ++row, line += destination.columns) {
      __builtin_prefetch(line, 0, 3);
    }
  }

  /// The rare ones. The destination sees to one zero point for the whole input.
  void subtract_zero_points(const SumsBlock& place) {
    if (operands_.has_weight_zeros) {
      int32_t zeros[kSumColumns] = {};
      for (int64_t column = 0; column < place.columns; ++column) {
        zeros[column] =
            (operands_.weight_zeros.at(place.first_column + column) ^ kTopBit) - kTopBit;
      }
      sums_kernels_.subtract_products(sums_, row_sums_ + (place.first_row - first_row_), place.rows,
                                      zeros);
    }
    if (operands_.input_zeros.stride != 0) {
      int32_t zeros[kSumRows];
      for (int64_t row = 0; row < place.rows; ++row) {
        zeros[row] = operands_.input_zeros.at(place.first_row + row);
      }
      int32_t weight_sums[kSumColumns] = {};
      std::copy_n(weights_.column_sums + place.first_column, place.columns, weight_sums);
      sums_kernels_.subtract_products(sums_, zeros, place.rows, weight_sums);
    }
  }

  const IntegerGemm& gemm_;
  const IntegerWeights& weights_;
  const IntegerOperands& operands_;
  const IntegerKernels& kernels_;
  const SumsKernels& sums_kernels_;
  int64_t& held_block_;
  int32_t* row_sums_;  // less the input's zero points
  uint8_t* bytes_;
  uint8_t* words_;
  int64_t first_row_ = 0;
  int64_t rows_ = 0;
  alignas(kCacheLine) int32_t sums_[kSumRows * kSumColumns];
};

IntegerGemm::IntegerGemm(const Machine& machine, const IntegerWeights& weights, int64_t rows)
    : machine_(machine),
      weights_(weights),
      rows_(rows),
      row_bytes_(gathered_row_bytes(weights.padded_depth)) {
  const int64_t tile_rows =
      weights.method == IntegerMethod::kTiles ? kSumRows : integer_kernels(machine.isa).tile_rows;
  chunk_rows_ = kSumRows / tile_rows * tile_rows;

  // Few weights stay in the cache while short blocks pass them, and threads divide the rows. Many
  // are read as seldom as possible, past tall blocks, and threads divide the columns.
  constexpr int64_t kShortBlockBytes = 16 << 10;
  const int64_t columns = weights.groups * weights.padded_columns;
  const bool has_few_weights =
      columns * weights.padded_depth <= machine.cache_bytes / 4 && columns < rows;
  const int64_t block_bytes = has_few_weights ? kShortBlockBytes : machine.cache_bytes / 2;
  const int64_t tallest =
      std::max(block_bytes / (row_bytes_ * copies_of_a_row(weights)), 2 * chunk_rows_);
  const int64_t blocks = std::max(ceil_div(rows, tallest),
                                  std::min(ceil_div(machine.pool.size(), weights.panels()), rows));
  block_rows_ = round_up(ceil_div(rows, blocks), tile_rows);
}

int64_t IntegerGemm::worker_bytes() const {
  return Worker::header_bytes(block_rows_) + block_rows_ * row_bytes_ * copies_of_a_row(weights_) +
         kCacheLine;
}

void IntegerGemm::run(const Frame& frame, Workspace workspace,
                      const IntegerOperands& operands) const {
  for (int worker = 0; worker < machine_.pool.size(); ++worker) {
    *frame.data<int64_t>(workspace, worker) = Worker::kNoBlock;
  }
  const int64_t tasks = ceil_div(rows_, block_rows_) * weights_.panels();
  const int64_t task_cost = block_rows_ * (kSumColumns + 2 * weights_.padded_depth);
  frame.parallel(tasks, task_cost, [&](int64_t begin, int64_t end, int worker) {
    Worker(*this, operands, frame.data<uint8_t>(workspace, worker)).run(begin, end);
  });
}

}  // namespace tenon::cpu
