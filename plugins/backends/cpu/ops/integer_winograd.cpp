// A worker transforms a block of tiles into its own memory. For one panel of weights after another,
// it then multiplies each point, and transforms the sums back.
#include "cpu/ops/integer_winograd.hpp"

#include <utility>

namespace tenon::cpu {
namespace {

class IntegerWinograd {
 public:
  IntegerWinograd(Binder& binder, const IntegerConvolution& layer, const WinogradWords& weights)
      : layer_(layer),
        weights_(weights),
        transforms_(*weights.transforms),
        kernels_(integer_kernels(binder.isa())),
        sums_kernels_(sums_kernels(binder.isa())),
        squares_(layer.window),
        panels_(ceil_div(weights.padded_columns, kSumColumns)),
        row_words_(round_up(weights.padded_inputs, kLineWords)) {
    for (WindowAxis* axis : {&squares_.y, &squares_.x}) {
      axis->output = ceil_div(axis->output, transforms_.tile);
      axis->taps = transforms_.side();
      axis->stride = transforms_.tile;
    }
    tiles_ = layer.images * squares_.y.output * squares_.x.output;
    const Machine& machine = binder.machine();
    const int64_t points = transforms_.points();
    const int64_t tile_bytes = points * (2 * row_words_ + 4 * kSumColumns);
    const int64_t most_tiles = std::max<int64_t>(machine.cache_bytes * 5 / 8 / tile_bytes, 12);
    const int64_t blocks =
        round_up(ceil_div(tiles_, most_tiles), ceil_div(machine.pool.size(), panels_));
    block_tiles_ = ceil_div(tiles_, blocks);

    // One more cache line each keeps the points in different sets of the cache.
    point_words_ = (block_tiles_ * row_words_) | kLineWords;
    point_sums_ = block_tiles_ * kSumColumns + kLineWords / 2;
    square_bytes_ = round_up(points * layer.input_channels, 64) + 64;
    held_blocks_ = binder.workspace(sizeof(int64_t));
    pixels_ = binder.workspace(kRunTiles * square_bytes_);
    words_ = binder.workspace(points * point_words_ * 2);
    sums_ = binder.workspace(points * point_sums_ * 4);
  }

  /// A task is one panel for one block of tiles.
  void operator()(const Frame& frame) const {
    for (int worker = 0; worker < frame.pool().size(); ++worker) {
      *frame.data<int64_t>(held_blocks_, worker) = -1;
    }
    const Patches patches = layer_.patches(frame, squares_, 1);
    SumsDestination destination = layer_.finish.at(frame);
    destination.weight_sums = weights_.column_sums;
    destination.input_zero = patches.padding;

    const auto run_tasks = [&](int64_t begin, int64_t end, int worker) {
      auto* words = frame.data<int16_t>(words_, worker);
      auto* sums = frame.data<int32_t>(sums_, worker);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task / panels_ * block_tiles_;
        const int64_t count = std::min(block_tiles_, tiles_ - first);
        const int64_t column = task % panels_ * kSumColumns;
        if (std::exchange(*frame.data<int64_t>(held_blocks_, worker), first) != first) {
          transform_inputs(patches, first, count, frame.data<uint8_t>(pixels_, worker), words);
        }
        multiply_points(words, count, column, sums);
        finish_tiles(destination, sums, first, count, column);
      }
    };
    frame.parallel(ceil_div(tiles_, block_tiles_) * panels_,
                   4 * transforms_.points() * point_words_, run_tasks);
  }

 private:
  static constexpr int64_t kLineWords = 32;
  /// So many tiles are gathered at once, and finished at once.
  static constexpr int64_t kRunTiles = 4;
  static constexpr int64_t kLargestTile = 4;

  void transform_inputs(const Patches& patches, int64_t first, int64_t count, uint8_t* pixels,
                        int16_t* words) const {
    for (int64_t tile = 0; tile < count; ++tile) {
      if (tile % kRunTiles == 0) {
        kernels_.gather(patches, first + tile, std::min(kRunTiles, count - tile), pixels,
                        square_bytes_);
      }
      transforms_.input(pixels + tile % kRunTiles * square_bytes_, patches.channels,
                        words + tile * row_words_, point_words_);
    }
  }

  void multiply_points(const int16_t* words, int64_t count, int64_t column, int32_t* sums) const {
    const int16_t* panel = weights_.data + column * transforms_.points() * weights_.padded_inputs;
    IntegerBlock block{
        .a_stride = 2 * row_words_,
        .rows = count,
        .depth = 2 * weights_.padded_inputs,
        .columns = std::min(kSumColumns, weights_.padded_columns - column),
        .upcoming = reinterpret_cast<const int8_t*>(panel),
    };
    block.upcoming_bytes = block.columns * block.depth;
    for (int64_t point = 0; point < transforms_.points(); ++point) {
      block.a = reinterpret_cast<const uint8_t*>(words + point * point_words_);
      block.sums = sums + point * point_sums_;
      block.panel = block.upcoming;
      block.upcoming += block.upcoming_bytes;
      kernels_.multiply_word_pairs(block);
    }
  }

  /// Goes by runs of tiles that lie side by side.
  void finish_tiles(const SumsDestination& destination, const int32_t* sums, int64_t first,
                    int64_t count, int64_t column) const {
    constexpr int64_t kLineSums = kRunTiles * kLargestTile * kSumColumns;
    alignas(64) int32_t lines[kLargestTile * kLineSums];
    const auto& [y, x] = layer_.window;
    const int64_t side = transforms_.tile;
    const int64_t columns = std::min(kSumColumns, destination.columns - column);
    for (int64_t tile = 0, run = 0; tile < count; tile += run) {
      const int64_t band = (first + tile) / squares_.x.output;
      const int64_t across = (first + tile) % squares_.x.output;
      run = std::min({kRunTiles, count - tile, squares_.x.output - across});
      for (int64_t index = 0; index < run; ++index) {
        transforms_.output(sums + (tile + index) * kSumColumns, point_sums_, columns,
                           lines + index * side * kSumColumns, kLineSums);
      }
      const int64_t top = band % squares_.y.output * side;
      const int64_t corner = (band / squares_.y.output * y.output + top) * x.output + across * side;
      const int64_t pixels = std::min(run * side, x.output - across * side);
      for (int64_t line = 0; line < std::min(side, y.output - top); ++line) {
        sums_kernels_.finish(destination, {lines + line * kLineSums, kSumColumns,
                                           corner + line * x.output, pixels, column, columns});
      }
    }
  }

  IntegerConvolution layer_;
  const WinogradWords& weights_;
  const IntegerTransforms& transforms_;
  const IntegerKernels& kernels_;
  const SumsKernels& sums_kernels_;
  Window squares_;  // has one position for each tile
  int64_t panels_;
  int64_t row_words_;
  int64_t tiles_;
  int64_t block_tiles_;
  int64_t point_words_;
  int64_t point_sums_;
  int64_t square_bytes_;
  Workspace held_blocks_;  // the first tile of those in `words_`
  Workspace pixels_;
  Workspace words_;
  Workspace sums_;
};

}  // namespace

void bind_integer_winograd(Binder& binder, const IntegerConvolution& convolution,
                           const WinogradWords& weights) {
  const int64_t flops = capped_product({2, convolution.finish.real.output.size(),
                                        convolution.window.taps(), convolution.input_channels});
  binder.step(weights.transforms->tile == 2 ? "integer_winograd2" : "integer_winograd4", flops,
              IntegerWinograd(binder, convolution, weights));
}

}  // namespace tenon::cpu
