// 3x3 convolutions with fewer multiplications. Each thread takes a block of tiles through all three
// stages (transform, one product for each point, transform back) while it is in the cache.
#include <vector>

#include "cpu/kernels/gemm.hpp"
#include "cpu/kernels/gemm_block.hpp"
#include "cpu/kernels/winograd.hpp"
#include "cpu/ops/convolution.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxBlockTiles = 10 * kTileRows;

constexpr int64_t point_count(int tile) {
  return (tile + 2) * (tile + 2);
}

template <int kTile>
int64_t winograd_size(Isa isa, const Filter& filter) {
  return packed_size(isa, point_count(kTile) * filter.group_inputs, filter.group_outputs);
}

/// Like a matrix with a row for each point and input.
template <int kTile>
void pack_winograd(const Machine& machine, const Filter& filter, const float* weights, float* to) {
  constexpr int64_t kBandInputs = 16;
  const int64_t inputs = filter.group_inputs;
  const int64_t panel_columns = block_kernels(machine.isa).panel_columns;
  const int64_t bands = ceil_div(inputs, kBandInputs);
  const auto pack_band = [&](int64_t first_output, int64_t first_input) {
    const int64_t band_inputs = std::min(kBandInputs, inputs - first_input);
    const MatrixView band{weights + (first_output * inputs + first_input) * 9, band_inputs * 9,
                          std::min(panel_columns, filter.group_outputs - first_output), 1,
                          inputs * 9};
    alignas(64) float taps[9 * kBandInputs * kWidestPanel];
    pack_matrix(machine.isa, band, taps);
    const int64_t width = packed_size(machine.isa, 1, band.columns);
    float* points = to + first_output * inputs * point_count(kTile) + first_input * width;
    for (int64_t input = 0; input < band_inputs; ++input) {
      winograd_kernels(machine.isa, kTile)
          .transform_weights(taps + input * 9 * width, width, points + input * width,
                             inputs * width);
    }
  };
  machine.pool.parallel(ceil_div(filter.group_outputs, panel_columns) * bands,
                        2 * point_count(kTile) * kBandInputs * panel_columns,
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          for (int64_t index = begin; index < end; ++index) {
                            pack_band(index / bands * panel_columns, index % bands * kBandInputs);
                          }
                        });
}

class WinogradStep {
 public:
  WinogradStep(Binder& binder, const Convolution& convolution, int tile)
      : transforms_(winograd_kernels(binder.isa(), tile)),
        products_(block_kernels(binder.isa())),
        activate_(activate_rows_kernel(binder.isa())),
        window_(convolution.window),
        input_(binder.arranged(convolution.input, channels_last_order(4)).address),
        finish_(convolution.finish),
        weights_(convolution.weights),
        tile_(tile),
        inputs_(convolution.input_channels()),
        outputs_(convolution.output_channels()),
        across_(ceil_div(window_.x.output, tile)),
        down_(ceil_div(window_.y.output, tile)),
        tiles_(convolution.images() * down_ * across_),
        panels_(ceil_div(outputs_, products_.panel_columns)),
        tile_stride_(round_up(inputs_, products_.lanes)) {
    // Weights that stay in the cache can be read once for every few tiles. Otherwise a block must
    // be long enough to hide their arrival.
    const int64_t cache_floats = binder.machine().cache_bytes / kFloatBytes;
    const int64_t weight_floats = point_count(tile) * inputs_ * outputs_;
    const int64_t block_tiles =
        weight_floats <= cache_floats * 5 / 8 ? 2 * kTileRows : kMaxBlockTiles;
    const int threads = binder.machine().pool.size();
    blocks_ = ceil_div(tiles_, block_tiles);
    if (blocks_ * panels_ % threads != 0) {
      blocks_ = std::min(round_up(blocks_, threads), ceil_div(tiles_, kTileRows));
    }
    // An odd number of cache lines between points keeps them out of each other's cache sets.
    const auto spaced = [&](int64_t width) {
      return round_up(ceil_div(tiles_, blocks_) * width, 32) + 16;
    };
    input_point_stride_ = spaced(tile_stride_);
    output_point_stride_ = spaced(products_.panel_columns);
    input_points_ = binder.workspace(point_count(tile) * input_point_stride_ * kFloatBytes);
    output_points_ = binder.workspace(point_count(tile) * output_point_stride_ * kFloatBytes);
  }

  void operator()(const Frame& frame) const {
    // A block's input is transformed again by each part that has some of its panels.
    const int64_t tasks = blocks_ * panels_;
    const int64_t parts = blocks_ % frame.pool().size() == 0
                              ? blocks_
                              : std::min<int64_t>(tasks, frame.pool().size());
    const int64_t cost = tiles_ * point_count(tile_) * inputs_ * outputs_ / 16;
    frame.parallel(parts, cost / parts, [&](int64_t begin, int64_t end, int worker) {
      const int64_t first_task = tasks * begin / parts;
      for (int64_t task = first_task; task < tasks * end / parts; ++task) {
        const int64_t block = task / panels_;
        const Tiles tiles{tiles_ * block / blocks_, tiles_ * (block + 1) / blocks_,
                          frame.data(input_points_, worker), frame.data(output_points_, worker)};
        if (task == first_task || task % panels_ == 0) {
          transform_inputs(frame, tiles);
        }
        multiply_points(frame, tiles, task % panels_);
        transform_outputs(frame, tiles, task % panels_);
      }
    });
  }

 private:
  struct Tiles {
    int64_t first;
    int64_t end;
    float* input_points;
    float* output_points;
  };

  /// Calls `visit(place in the block, image, top, left)`.
  template <class Visit>
  void for_each_tile(const Tiles& tiles, const Visit& visit) const {
    for (int64_t line = tiles.first / across_, index = tiles.first; index < tiles.end; ++line) {
      const int64_t image = line / down_;
      const int64_t top = line % down_ * tile_;
      for (; index < std::min(tiles.end, (line + 1) * across_); ++index) {
        visit(index - tiles.first, image, top, (index - line * across_) * tile_);
      }
    }
  }

  int64_t columns_of(int64_t panel) const {
    return std::min(products_.panel_columns, outputs_ - panel * products_.panel_columns);
  }

  void transform_inputs(const Frame& frame, const Tiles& tiles) const {
    const WindowAxis& y = window_.y;
    const WindowAxis& x = window_.x;
    for_each_tile(tiles, [&](int64_t place, int64_t image, int64_t top, int64_t left) {
      transforms_.transform_input(frame.data(input_) + image * y.input * x.input * inputs_,
                                  {y.start(top), x.start(left), y.input, x.input, inputs_, inputs_},
                                  tiles.input_points + place * tile_stride_, input_point_stride_);
    });
  }

  void multiply_points(const Frame& frame, const Tiles& tiles, int64_t panel) const {
    int64_t a_offsets[kMaxBlockTiles];
    int64_t c_offsets[kMaxBlockTiles];
    for (int64_t place = 0; place < tiles.end - tiles.first; ++place) {
      a_offsets[place] = place * tile_stride_;
      c_offsets[place] = place * products_.panel_columns;
    }
    const int64_t whole_row = 0;
    const int64_t width = round_up(columns_of(panel), products_.lanes);
    Block block{
        .rows = tiles.end - tiles.first,
        .columns = width,
        .a_offsets = a_offsets,
        .pieces = &whole_row,
        .piece_length = inputs_,
        .b = weights_.at(frame) + panel * products_.panel_columns * inputs_ * point_count(tile_),
        .c_offsets = c_offsets,
        .upcoming_bytes = inputs_ * width * kFloatBytes};
    for (int64_t point = 0; point < point_count(tile_); ++point) {
      block.a = tiles.input_points + point * input_point_stride_;
      block.c = tiles.output_points + point * output_point_stride_;
      block.upcoming = block.b + inputs_ * width;
      products_.multiply(block);
      block.b = block.upcoming;
    }
  }

  void transform_outputs(const Frame& frame, const Tiles& tiles, int64_t panel) const {
    const int64_t height = window_.y.output;
    const int64_t width = window_.x.output;
    const Destination all = finish_.at(frame);
    for_each_tile(tiles, [&](int64_t place, int64_t image, int64_t top, int64_t left) {
      const Destination output =
          all.moved(image * height * width * outputs_, panel * products_.panel_columns);
      transforms_.transform_output(tiles.output_points + place * products_.panel_columns,
                                   output_point_stride_,
                                   {top, left, height, width, outputs_, columns_of(panel)}, output);
      if (output.activation.needs_a_pass()) {
        int64_t offsets[16];
        int64_t count = 0;
        for (int64_t row = top; row < std::min(top + tile_, height); ++row) {
          for (int64_t column = left; column < std::min(left + tile_, width); ++column) {
            offsets[count++] = (row * width + column) * outputs_;
          }
        }
        activate_(output.activation, output.data, offsets, count, columns_of(panel));
      }
    });
  }

  const WinogradKernels& transforms_;
  const BlockKernels& products_;
  ActivateRows activate_;
  Window window_;
  Address input_;
  Finish finish_;
  PackedWeights weights_;
  int tile_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t across_;
  int64_t down_;
  int64_t tiles_;
  int64_t panels_;
  int64_t tile_stride_;
  int64_t blocks_;
  int64_t input_point_stride_;
  int64_t output_point_stride_;
  Workspace input_points_;
  Workspace output_points_;
};

template <int kTile>
void bind_winograd(Binder& binder, const Convolution& convolution) {
  binder.step(kTile == 2 ? "conv_winograd2" : "conv_winograd4", convolution.flops(),
              WinogradStep(binder, convolution, kTile));
}

const ConvolutionAlgorithm kSmallTiles{"winograd2", true, winograd_size<2>, pack_winograd<2>,
                                       bind_winograd<2>};
const ConvolutionAlgorithm kLargeTiles{"winograd4", true, winograd_size<4>, pack_winograd<4>,
                                       bind_winograd<4>};

}  // namespace

const ConvolutionAlgorithm* choose_winograd(Isa isa, const Filter& filter, ImageSizes output) {
  if (filter.groups != 1 || !filter.window.suits_winograd() || filter.group_inputs < 16) {
    return nullptr;
  }
  // In cycles. Weights arrive from memory while the products run, so the slower of the two counts.
  constexpr double kCyclesPerWeight = 1;
  constexpr double kCyclesPerTransformedVector = 8;
  const double lanes = block_kernels(isa).lanes;
  const double weights = packed_size(isa, filter.group_inputs, filter.group_outputs);
  const double vectors = (filter.group_inputs + filter.group_outputs) / lanes;
  const auto product_cycles = [&](double rows) {
    return weights * std::max(rows / (2 * lanes), kCyclesPerWeight);
  };
  const auto cycles = [&](int tile) {
    const double tiles = output.tiles(tile);
    return point_count(tile) *
           (product_cycles(tiles) + tiles * vectors * kCyclesPerTransformedVector);
  };
  if (std::min(cycles(2), cycles(4)) >= 9 * product_cycles(output.tiles(1))) {
    return nullptr;
  }
  return cycles(2) <= cycles(4) ? &kSmallTiles : &kLargeTiles;
}

}  // namespace tenon::cpu
