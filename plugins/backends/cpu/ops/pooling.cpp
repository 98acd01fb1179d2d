// The sliding and the global pools.
#include "cpu/ops/pooling.hpp"

#include "cpu/engine/compiler.hpp"
#include "cpu/kernels/pooling.hpp"
#include "cpu/ops/quantisation.hpp"
#include "cpu/ops/window.hpp"

namespace tenon::cpu {
namespace {

/// The taps of one output that fall inside the image, along one axis. Offsets count elements.
struct TapsInside {
  int64_t count;
  int64_t offset;
  int64_t step;

  /// Pads and dilations may be far longer than the image, but the offsets stay within it.
  TapsInside(const WindowAxis& axis, int64_t position, int64_t stride) {
    const int64_t first = axis.first_tap(position);
    count = axis.end_tap(position) - first;
    offset = count > 0 ? (axis.start(position) + first * axis.dilation) * stride : 0;
    step = count > 1 ? axis.dilation * stride : 0;
  }
};

/// How many taps an average is taken over. What overhangs the padding never counts.
int64_t counted_taps(const WindowAxis& axis, int64_t position, bool counts_padding) {
  return counts_padding ? axis.taps_before(axis.input + axis.pad_end - axis.start(position))
                        : axis.end_tap(position) - axis.first_tap(position);
}

Kernel compile_sliding_pool(Compiler& compiler, Node node) {
  const bool averages = node.is("AveragePool");
  const bool counts_padding = averages && node.integer("count_include_pad") != 0;
  const PoolingKernels& kernels = pooling_kernels(compiler.isa());
  const PoolingKernels::Pool pool = averages ? kernels.sum : kernels.maximum;

  return [=](Binder& binder) {
    const Dims dims = binder.dims(node.output());
    const Window window =
        window_over(node, binder.dims(node.input(0)), node.integers("kernel_shape"), dims);
    const Tensor input = image_input(binder, node.input(0));
    const Address output = binder.output(node.output(), channels_last_order(dims.size())).address;
    const int64_t channels = dims[1];

    const auto pool_range = [=](const Frame& frame, int64_t begin, int64_t end) {
      const auto& [y, x] = window;
      for (int64_t line = begin / x.output; line * x.output < end; ++line) {
        const int64_t row = line % y.output;
        const TapsInside rows(y, row, input.strides[2]);
        const float* top = frame.data(input) + line / y.output * input.strides[0] + rows.offset;
        const int64_t last = std::min(end - line * x.output, x.output);
        for (int64_t column = std::max<int64_t>(begin - line * x.output, 0); column < last;
             ++column) {
          const TapsInside columns(x, column, channels);
          const PixelRectangle pixels{top + columns.offset, rows.count,   rows.step,
                                      columns.count,        columns.step, channels};
          const int64_t divisor = averages ? counted_taps(y, row, counts_padding) *
                                                 counted_taps(x, column, counts_padding)
                                           : 1;
          pool(pixels, 1.0F / std::max<int64_t>(divisor, 1),
               frame.data(output) + (line * x.output + column) * channels);
        }
      }
    };
    binder.step(
        averages ? "average_pool" : "max_pool", capped_product({dims.product(), window.taps()}),
        [=](const Frame& frame) {
          frame.parallel(
              dims.product() / channels, capped_product({channels, window.taps()}),
              [&](int64_t begin, int64_t end, int /*worker*/) { pool_range(frame, begin, end); });
        });
  };
}

/// Pools bands of pixels, and then the bands: memory is read in order, by the thread that wrote it,
/// and long sums stay accurate.
Kernel compile_global_pool(Compiler& compiler, Node node) {
  const bool averages = node.is("GlobalAveragePool");
  const PoolingKernels& kernels = pooling_kernels(compiler.isa());
  const PoolingKernels::Pool pool = averages ? kernels.sum : kernels.maximum;

  return [=](Binder& binder) {
    constexpr int64_t kBandPixels = 64;
    const Dims dims = binder.dims(node.input(0));
    const Address input = binder.input(node.input(0), channels_last_order(dims.size())).address;
    const Address output = binder.output(node.output()).address;
    const int64_t channels = dims[1];
    const int64_t pixels = dims.product(2, dims.size());
    const int64_t bands = ceil_div(pixels, kBandPixels);
    const Address partial = binder.temporary(DType::kFloat32, {dims[0], bands, channels}).address;

    binder.step("global_pool", dims.product(), [=](const Frame& frame) {
      frame.parallel(
          dims[0] * bands, kBandPixels * channels, [&](int64_t begin, int64_t end, int /*worker*/) {
            for (int64_t band = begin; band < end; ++band) {
              const int64_t first = band % bands * kBandPixels;
              const float* start = frame.data(input) + (band / bands * pixels + first) * channels;
              pool({start, 1, 0, std::min(kBandPixels, pixels - first), channels, channels}, 1,
                   frame.data(partial) + band * channels);
            }
          });
      for (int64_t image = 0; image < dims[0]; ++image) {
        pool({frame.data(partial) + image * bands * channels, 1, 0, bands, channels, channels},
             averages ? 1.0F / pixels : 1, frame.data(output) + image * channels);
      }
    });
  };
}

Kernel compile_max_pool(Compiler& compiler, Node node) {
  return is_byte(node.input(0)) ? byte_max_pool(node, node.input(0), node.output())
                                : compile_sliding_pool(compiler, node);
}

Refusal claim_max_pool(Node node) {
  if (is_byte(node.input(0)) && is_plain_max_pool(node)) {
    return std::nullopt;
  }
  return node.output(1) ? "the indices are not computed" : claim_window(node);
}

const Family kPools{
    {"AveragePool", claim_window, compile_sliding_pool},
    {"GlobalAveragePool", claim_floats, compile_global_pool},
    {"GlobalMaxPool", claim_floats, compile_global_pool},
    {"MaxPool", claim_max_pool, compile_max_pool},
};

}  // namespace

bool is_plain_max_pool(Node node) {
  const size_t axes = node.integers("kernel_shape").size();
  return node.is("MaxPool") && !node.output(1) && (axes == 1 || axes == 2);
}

Kernel byte_max_pool(Node pool, Operand input, Operand output) {
  return [=](Binder& binder) {
    binder.attribute_steps_to(pool);
    const Dims dims = binder.dims(output);
    const Window window =
        window_over(pool, binder.dims(input), pool.integers("kernel_shape"), dims);
    const Tensor images = image_input(binder, input);
    const Address to = binder.output(output, channels_last_order(dims.size())).address;
    const int64_t channels = dims[1];

    const auto pool_line = [=, maximum = quantise_kernels(binder.isa()).maximum,
                            flip = flip_of(input)](const Frame& frame, int64_t line) {
      const auto& [y, x] = window;
      const TapsInside rows(y, line % y.output, images.strides[2]);
      const uint8_t* top =
          frame.data<uint8_t>(images) + line / y.output * images.strides[0] + rows.offset;
      for (int64_t column = 0; column < x.output; ++column) {
        const TapsInside columns(x, column, channels);
        maximum(
            {top + columns.offset, rows.count, rows.step, columns.count, columns.step, channels},
            flip, frame.data<uint8_t>(to) + (line * x.output + column) * channels);
      }
    };
    const int64_t flops = capped_product({dims.product(), window.taps()});
    const int64_t line_cost = capped_product({window.x.output, channels, window.taps()}) / 4;
    binder.step("byte_max_pool", flops, [=](const Frame& frame) {
      frame.parallel(dims[0] * window.y.output, line_cost,
                     [&](int64_t begin, int64_t end, int /*worker*/) {
                       for (int64_t line = begin; line < end; ++line) {
                         pool_line(frame, line);
                       }
                     });
    });
  };
}

}  // namespace tenon::cpu
