// Convolutions as matrix products. With the channels last and the padding in place, the inputs of
// one output pixel are a few contiguous pieces at fixed offsets, so nothing is unfolded.
#include "cpu/ops/convolution_direct.hpp"

#include <algorithm>
#include <vector>

#include "cpu/kernels/gemm.hpp"
#include "cpu/kernels/gemm_block.hpp"

namespace tenon::cpu {
namespace {

/// Whether the channels of a line's pixels follow one another without gaps.
bool has_whole_lines(const Tensor& image) {
  return (image.dims[1] == 1 || image.strides[1] == 1) && image.strides[3] == image.dims[1];
}

int64_t direct_group_size(Isa isa, const Filter& filter) {
  return packed_size(isa, filter.window.taps() * filter.group_inputs, filter.group_outputs);
}

/// Packs one panel whose rows go input by input, so that they go tap by tap.
void pack_by_tap(Isa isa, const MatrixView& panel, int64_t taps, float* to) {
  constexpr int64_t kBandRows = 128;
  const int64_t width = packed_size(isa, 1, panel.columns);
  const int64_t inputs = panel.rows / taps;
  alignas(64) float rows[kBandRows * kWidestPanel];
  for (int64_t first = 0; first < panel.rows; first += kBandRows) {
    MatrixView band = panel;
    band.data += first * panel.row_stride;
    band.rows = std::min(kBandRows, panel.rows - first);
    pack_matrix(isa, band, rows);
    for (int64_t row = first; row < first + band.rows; ++row) {
      std::copy_n(rows + (row - first) * width, width,
                  to + (row % taps * inputs + row / taps) * width);
    }
  }
}

/// From [outputs, inputs, taps] to a matrix for each group, with a row for each tap and input.
void pack_direct(const Machine& machine, const Filter& filter, const float* weights, float* to) {
  const int64_t taps = filter.window.taps();
  const int64_t depth = taps * filter.group_inputs;
  const int64_t outputs = filter.group_outputs;
  const int64_t width = block_kernels(machine.isa).panel_columns;
  const int64_t panels = ceil_div(outputs, width);
  const auto pack_panel = [&](int64_t group, int64_t first) {
    const MatrixView panel{weights + (group * outputs + first) * depth, depth,
                           std::min(width, outputs - first), 1, depth};
    float* target = to + group * direct_group_size(machine.isa, filter) + first * depth;
    if (taps > 1) {
      pack_by_tap(machine.isa, panel, taps, target);
    } else {
      pack_matrix(machine.isa, panel, target);
    }
  };
  machine.pool.parallel(filter.groups * panels, 2 * depth * std::min(width, outputs),
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          for (int64_t index = begin; index < end; ++index) {
                            pack_panel(index / panels, index % panels * width);
                          }
                        });
}

Margins direct_margins(const WindowAxis& axis) {
  return {axis.pad_begin,
          std::max<int64_t>(axis.start(axis.output - 1) + axis.extent() - axis.input, 0)};
}

/// The outputs from `first` up to `end` of an axis.
struct Span {
  int64_t first;
  int64_t end;
};

/// The outputs that reach into the padding before, that do not, and that reach into that after.
std::array<Span, 3> spans_by_padding(const WindowAxis& axis) {
  const int64_t first = std::min(ceil_div(axis.pad_begin, axis.stride), axis.output);
  const int64_t room = axis.input + axis.pad_begin - axis.extent();
  const int64_t end = std::clamp(room < 0 ? 0 : room / axis.stride + 1, first, axis.output);
  return {{{0, first}, {first, end}, {end, axis.output}}};
}

/// Narrows a convolution to some of its outputs along an axis of the image, and the inputs they
/// read.
void narrow(Convolution& convolution, int axis_index, Span span) {
  WindowAxis& axis = axis_index == 2 ? convolution.window.y : convolution.window.x;
  const int64_t first = std::clamp<int64_t>(axis.start(span.first), 0, axis.input);
  const int64_t end = std::clamp(axis.start(span.end - 1) + axis.extent(), first, axis.input);
  axis.pad_begin = std::max<int64_t>(first - axis.start(span.first), 0);
  axis.input = end - first;
  axis.output = span.end - span.first;
  convolution.input = convolution.input.sliced(axis_index, first, axis.input);
}

void bind_direct(Binder& binder, const Convolution& convolution) {
  const char* name = convolution.window.taps() == 1 ? "conv_pointwise" : "conv_direct";
  const int64_t cache_floats = binder.machine().cache_bytes / kFloatBytes;
  const int64_t dense_weights = capped_product(
      {convolution.window.taps(), convolution.input_channels(), convolution.output_channels()});
  const bool is_large = convolution.input.size() > std::max(cache_floats, 2 * dense_weights);
  if (!is_large || !has_whole_lines(convolution.input)) {
    add_products(binder, name, convolution, direct_product(binder, convolution), 0, 0);
    return;
  }
  // Only the borders of a large image are copied to be padded.
  const Dims& strides = convolution.finish.output.strides;
  for (const Span rows : spans_by_padding(convolution.window.y)) {
    for (const Span columns : spans_by_padding(convolution.window.x)) {
      if (rows.first < rows.end && columns.first < columns.end) {
        Convolution region = convolution;
        narrow(region, 2, rows);
        narrow(region, 3, columns);
        add_products(binder, name, region, direct_product(binder, region),
                     rows.first * strides[2] + columns.first * strides[3], 0);
      }
    }
  }
}

}  // namespace

Tensor padded_image(Binder& binder, const Tensor& image, Margins y, Margins x) {
  const Order order = channels_last_order(4);
  if (y.before + y.after + x.before + x.after == 0) {
    return has_whole_lines(image) ? image : binder.arranged(image, order);
  }
  const int64_t channels = image.dims[1];
  const int64_t height = image.dims[2];
  const int64_t width = image.dims[3];
  const Dims dims{image.dims[0], channels, y.before + height + y.after, x.before + width + x.after};
  const Tensor padded = binder.temporary(image.dtype, dims, order);
  if (channels == 0) {
    return padded;
  }
  binder.copy(image, padded.sliced(2, y.before, height).sliced(3, x.before, width));
  binder.step("pad", 0, [=, address = padded.address](const Frame& frame) {
    const int64_t line_size = dims[3] * channels;
    for (int64_t index = 0; index < dims[0] * dims[2]; ++index) {
      float* line = frame.data(address) + index * line_size;
      const int64_t row = index % dims[2] - y.before;
      if (row < 0 || row >= height) {
        std::fill_n(line, line_size, 0.0F);
      } else {
        std::fill_n(line, x.before * channels, 0.0F);
        std::fill_n(line + (x.before + width) * channels, x.after * channels, 0.0F);
      }
    }
  });
  return padded;
}

void add_products(Binder& binder, const char* name, const Convolution& convolution,
                  DirectProduct direct, int64_t output_offset, int64_t weight_offset) {
  const Machine& machine = binder.machine();
  const Product shape = direct.shape;
  const int64_t groups = convolution.groups;
  const int64_t group_inputs = convolution.input_channels() / groups;
  const Factors factors = convolution.weights.factors;
  const int64_t group_weights = packed_size(machine, factors, shape.depth, shape.columns);
  const Multiplier multiplier(binder, factors, shape.rows, shape.depth);
  // Many groups each use a sliver of every pixel, so all take their turn at one cached band of
  // them.
  const bool splits_each = groups < 2 * machine.pool.size();
  const int64_t pixel_bytes =
      (convolution.input_channels() + convolution.output_channels()) * kFloatBytes;
  const int64_t band_rows =
      std::max<int64_t>(machine.cache_bytes / 4 / std::max<int64_t>(pixel_bytes, 1), 48);
  const int64_t bands = splits_each ? 1 : std::max<int64_t>(shape.rows / band_rows, 1);

  const auto run = [=, finish = convolution.finish, weights = convolution.weights,
                    direct = std::move(direct)](const Frame& frame) {
    frame.parallel(bands * groups, splits_each ? 0 : shape.cost() / bands,
                   [&](int64_t begin, int64_t end, int worker) {
                     Product product = shape;
                     if (!direct.pieces.empty()) {  // a phase of ConvTranspose may have no taps
                       product.a_pieces = direct.pieces;
                     }
                     for (int64_t task = begin; task < end; ++task) {
                       const int64_t band = task / groups;
                       const int64_t group = task % groups;
                       product.first_row = shape.rows * band / bands;
                       product.rows = shape.rows * (band + 1) / bands - product.first_row;
                       product.a = frame.data(direct.input) + group * group_inputs;
                       product.b = weights.at(frame) + weight_offset + group * group_weights;
                       product.output =
                           finish.at(frame).moved(output_offset, group * shape.columns);
                       if (splits_each) {
                         multiplier.on_all_threads(frame, product);
                       } else {
                         multiplier.here(frame, worker, product);
                       }
                     }
                   });
  };
  binder.step(name, capped_product({groups, shape.flops()}), run);
}

int64_t direct_size(Isa isa, const Filter& filter) {
  return filter.groups * direct_group_size(isa, filter);
}

DirectProduct direct_product(Binder& binder, const Convolution& convolution) {
  const auto& [y, x] = convolution.window;
  const Tensor input =
      padded_image(binder, convolution.input, direct_margins(y), direct_margins(x));
  const int64_t line = input.strides[2];
  const int64_t pixel = input.strides[3];
  const int64_t groups = convolution.groups;

  // A stride that is never taken may be too long to express in elements.
  const int64_t line_step = y.output > 1 ? y.stride * line : 0;
  const int64_t pixel_step = x.output > 1 ? x.stride * pixel : 0;

  DirectProduct products{.input = input.address};
  products.shape = {
      .rows = convolution.images() * y.output * x.output,
      .columns = convolution.output_channels() / groups,
      .depth = convolution.window.taps() * convolution.input_channels() / groups,
      .a_rows = {{y.output, x.output}, {input.strides[0], line_step, pixel_step}},
      .c_rows = convolution.output_channels(),
  };
  const Tensor& output = convolution.finish.output;
  if (y.output != output.dims[2] || x.output != output.dims[3]) {
    products.shape.c_rows = {{y.output, x.output},
                             {output.strides[0], output.strides[2], output.strides[3]}};
  }
  const bool lines_are_contiguous = groups == 1 && x.dilation == 1;
  for (int64_t row = 0; row < y.taps; ++row) {
    for (int64_t column = 0; column < (lines_are_contiguous ? 1 : x.taps); ++column) {
      products.pieces.push_back(row * y.dilation * line + column * x.dilation * pixel);
    }
  }
  return products;
}

const ConvolutionAlgorithm kDirectConvolution{"direct", true, direct_size, pack_direct,
                                              bind_direct};

}  // namespace tenon::cpu
