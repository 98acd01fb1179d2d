// Depthwise convolutions of bytes, by the kernel for floats, which is exact on numbers this small.
// A worker goes down a narrow strip of the image, and keeps the few rows that it needs as floats.
#include "cpu/kernels/depthwise.hpp"
#include "cpu/ops/integer_layer.hpp"

namespace tenon::cpu {
namespace {

class IntegerDepthwise {
 public:
  IntegerDepthwise(Binder& binder, const IntegerConvolution& layer, const float* weights)
      : layer_(layer),
        weights_(weights),
        channels_(layer.input_channels),
        convolve_(depthwise_kernel(binder.isa(), layer.window)),
        dequantise_(layer.input_zeros.flip != 0 ? quantise_kernels(binder.isa()).int8.dequantise
                                                : quantise_kernels(binder.isa()).uint8.dequantise),
        sums_kernels_(sums_kernels(binder.isa())) {
    const auto& [y, x] = layer.window;
    strips_ = ceil_div(x.output, kSumRows);
    kept_rows_ = std::max<int64_t>(std::min(y.extent(), y.input), 1);
    const int64_t widest = std::min((kSumRows - 1) * x.stride + x.extent(), x.input);
    sum_floats_ = kSumRows * channels_ + kSumColumns;
    workspace_ = binder.workspace((sum_floats_ + kept_rows_ * widest * channels_) * kFloatBytes);
  }

  /// A task is one row of one strip.
  void operator()(const Frame& frame) const {
    const int64_t height = layer_.window.y.output;
    const int64_t task_cost = layer_.window.x.output / strips_ * channels_ * 4;
    frame.parallel(layer_.images * strips_ * height, task_cost,
                   [&](int64_t begin, int64_t end, int worker) {
                     for (int64_t strip = begin / height; strip * height < end; ++strip) {
                       run_strip(frame, strip, std::max<int64_t>(begin - strip * height, 0),
                                 std::min(end - strip * height, height), worker);
                     }
                   });
  }

 private:
  /// Strips count on from image to image.
  void run_strip(const Frame& frame, int64_t strip, int64_t first_row, int64_t end_row,
                 int worker) const {
    const auto& [y, x] = layer_.window;
    const int64_t image = strip / strips_;
    const int64_t first = x.output * (strip % strips_) / strips_;
    const int64_t end = x.output * (strip % strips_ + 1) / strips_;
    const int64_t left = std::clamp<int64_t>(x.start(first), 0, x.input);
    Window narrow = layer_.window;
    narrow.x.input = std::clamp(x.start(end - 1) + x.extent(), left, x.input) - left;
    narrow.x.output = end - first;
    narrow.x.pad_begin = left - x.start(first);

    float* sums = frame.data(workspace_, worker);
    float* rows = sums + sum_floats_;
    const int64_t row_size = narrow.x.input * channels_;
    const uint8_t* bytes =
        frame.data<uint8_t>(layer_.input) + (image * y.input * x.input + left) * channels_;
    const ZeroPoints zeros = layer_.input_zeros.at(frame);
    const auto zero_point = static_cast<float>(zeros.at(0) - zeros.flip);
    const SumsDestination destination = layer_.finish.at(frame);

    int64_t next = 0;  // the first row of the input that has not been converted
    for (int64_t row = first_row; row < end_row; ++row) {
      for (next = std::max(next, y.start(row)); next < std::min(y.start(row) + y.extent(), y.input);
           ++next) {
        dequantise_({{bytes + next * x.input * channels_},
                     rows + next % kept_rows_ * row_size,
                     row_size,
                     1,
                     zero_point});
      }
      convolve_({narrow, channels_, rows, kept_rows_, weights_, row, 0, end - first, {sums}});
      finish_line(destination, sums, (image * y.output + row) * x.output + first, end - first);
    }
  }

  void finish_line(const SumsDestination& destination, float* sums, int64_t first_pixel,
                   int64_t pixels) const {
    auto* integers = reinterpret_cast<int32_t*>(sums);
    sums_kernels_.from_floats(sums, integers, pixels * channels_);
    for (int64_t channel = 0; channel < channels_; channel += kSumColumns) {
      sums_kernels_.finish(destination, {integers + channel, channels_, first_pixel, pixels,
                                         channel, std::min(kSumColumns, channels_ - channel)});
    }
  }

  IntegerConvolution layer_;
  const float* weights_;
  int64_t channels_;
  DepthwiseKernel convolve_;
  ElementKernel dequantise_;
  const SumsKernels& sums_kernels_;
  int64_t strips_;
  int64_t kept_rows_;
  int64_t sum_floats_;  // they come first in a worker's memory
  Workspace workspace_;
};

}  // namespace

void bind_integer_depthwise(Binder& binder, const IntegerConvolution& convolution,
                            const float* weights) {
  const int64_t flops = 2 * convolution.finish.real.output.size() * convolution.window.taps();
  binder.step("integer_depthwise", flops, IntegerDepthwise(binder, convolution, weights));
}

}  // namespace tenon::cpu
