// Direct convolution in bfloat16.
#include <algorithm>
#include <vector>

#include "cpu/kernels/bf16_gemm.hpp"
#include "cpu/kernels/transpose.hpp"
#include "cpu/ops/convolution.hpp"

namespace tenon::cpu {
namespace {

int64_t direct_bf16_size(Isa /*isa*/, const Filter& filter) {
  return filter.groups *
         packed_bf16_size(filter.window.taps() * filter.group_inputs, filter.group_outputs);
}

void pack_direct_bf16(const Machine& machine, const Filter& filter, const float* weights,
                      float* to) {
  const int64_t taps = filter.window.taps();
  const int64_t inputs = filter.group_inputs;
  const int64_t outputs = filter.group_outputs;
  const int64_t depth = taps * inputs;
  std::vector<float> by_taps(taps > 1 ? outputs * depth : 0);
  for (int64_t group = 0; group < filter.groups; ++group, weights += outputs * depth) {
    for (int64_t output = 0; output < outputs && taps > 1; ++output) {
      transpose_kernel(machine.isa)(weights + output * depth, taps, inputs, taps,
                                    by_taps.data() + output * depth, inputs);
    }
    pack_bf16_in_parallel(machine, {taps > 1 ? by_taps.data() : weights, depth, outputs, 1, depth},
                          to + group * packed_bf16_size(depth, outputs));
  }
}

/// A product rounds each pixel again for every tap that reads it. At stride 1, this rounds the
/// image once instead, into planes of 32 channels with a border of zeros. The filter then slides
/// over each plane as over one long line, and the results that straddle a border are dropped.
class SlidingConvolution {
 public:
  explicit SlidingConvolution(const Convolution& convolution)
      : convolution_(convolution),
        y_(convolution.window.y),
        x_(convolution.window.x),
        height_(y_.output + y_.extent() - 1),
        width_(x_.output + x_.extent() - 1) {}

  bool pays() const {
    // Binding lists an offset for each pixel, in memory that the limit does not count.
    constexpr int64_t kMostPixels = 1 << 24;
    if (capped_product({convolution_.images(), height_, width_}) > kMostPixels) {
      return false;
    }
    const int64_t wanted = round_up(convolution_.images() * y_.output * x_.output, kSquareSide);
    return y_.stride == 1 && x_.stride == 1 && convolution_.window.taps() > 1 &&
           convolution_.groups == 1 && convolution_.input_channels() % kSquareSide == 0 &&
           x_.pad_begin + x_.input <= width_ && x_.pad_begin >= 0 && 4 * places() <= 5 * wanted;
  }

  void bind(Binder& binder) const {
    const Machine& machine = binder.machine();
    const Tensor input = binder.arranged(convolution_.input, channels_last_order(4));
    // The last strip reads on past the last pixel.
    const Tensor planes = binder.temporary(
        DType::kBfloat16, {convolution_.input_channels() / kSquareSide,
                           convolution_.images() * height_ * width_ + kSquareSide, kSquareSide});
    add_rounding(binder, input, planes);

    const Product shape{.rows = places(),
                        .columns = convolution_.output_channels(),
                        .depth = convolution_.window.taps() * convolution_.input_channels(),
                        .b = convolution_.weights.constant};
    binder.step("conv_direct", convolution_.flops(),
                [=, &machine, finish = convolution_.finish, squares = square_offsets(planes),
                 outputs = output_offsets()](const Frame& frame) {
                  Product product = shape;
                  product.output = finish.at(frame);
                  multiply_bf16(
                      machine, product,
                      RoundedRows{frame.data<Bfloat16>(planes), squares.data(), outputs.data()});
                });
  }

 private:
  /// Those of the filter, from the first output's to the last one's.
  int64_t places() const {
    return ((convolution_.images() - 1) * height_ + y_.output - 1) * width_ + x_.output;
  }

  std::vector<int64_t> square_offsets(const Tensor& planes) const {
    std::vector<int64_t> offsets;
    for (int64_t tap = 0; tap < y_.taps * x_.taps; ++tap) {
      const int64_t pixel = tap / x_.taps * y_.dilation * width_ + tap % x_.taps * x_.dilation;
      for (int64_t plane = 0; plane < planes.dims[0]; ++plane) {
        offsets.push_back(plane * planes.strides[0] + pixel * kSquareSide);
      }
    }
    return offsets;
  }

  std::vector<int64_t> output_offsets() const {
    std::vector<int64_t> offsets(places(), -1);
    for (int64_t line = 0; line < convolution_.images() * y_.output; ++line) {
      const int64_t first = (line / y_.output * height_ + line % y_.output) * width_;
      for (int64_t pixel = 0; pixel < x_.output; ++pixel) {
        offsets[first + pixel] = (line * x_.output + pixel) * convolution_.output_channels();
      }
    }
    return offsets;
  }

  void add_rounding(Binder& binder, const Tensor& input, const Tensor& planes) const {
    std::vector<int64_t> pixels(x_.input);
    RowLayout(input.dims[1]).list_offsets(0, x_.input, pixels.data());
    const auto round_line = [=, y = y_, x = x_, height = height_, width = width_,
                             kernels = bf16_kernels(binder.machine().extensions)](
                                const Frame& frame, int64_t line) {
      Bfloat16* to = frame.data<Bfloat16>(planes) + line * width * kSquareSide;
      const int64_t row = line % height - y.pad_begin;
      const int64_t kept = row >= 0 && row < y.input ? x.input : 0;
      for (int64_t plane = 0; plane < planes.dims[0]; ++plane) {
        Bfloat16* start = to + plane * planes.strides[0];
        std::fill_n(start, x.pad_begin * kSquareSide, 0);
        std::fill(start + (x.pad_begin + kept) * kSquareSide, start + width * kSquareSide, 0);
      }
      if (kept > 0) {
        const float* from =
            frame.data(input) + (line / height * y.input + row) * kept * input.dims[1];
        kernels->pack_strip({from, pixels, kWholeRow, input.dims[1]}, planes.strides[0],
                            to + x.pad_begin * kSquareSide);
      }
    };
    binder.step("pad", 0,
                [round_line, lines = input.dims[0] * height_,
                 cost = width_ * input.dims[1]](const Frame& frame) {
                  frame.parallel(lines, cost, [&](int64_t begin, int64_t end, int /*worker*/) {
                    for (int64_t line = begin; line < end; ++line) {
                      round_line(frame, line);
                    }
                  });
                });
  }

  const Convolution& convolution_;
  WindowAxis y_;
  WindowAxis x_;
  int64_t height_;  // with the border
  int64_t width_;
};

void bind_direct_bf16(Binder& binder, const Convolution& convolution) {
  if (const SlidingConvolution sliding(convolution); sliding.pays()) {
    sliding.bind(binder);
  } else {
    kDirectConvolution.bind(binder, convolution);
  }
}

}  // namespace

const ConvolutionAlgorithm kDirectBf16Convolution{
    "direct bf16", true, direct_bf16_size, pack_direct_bf16, bind_direct_bf16, Factors::kBfloat16};

}  // namespace tenon::cpu
