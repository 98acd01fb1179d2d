// Convolution in groups that are too narrow to fill the tiles of a matrix product.
#include <algorithm>
#include <cstring>

#include "cpu/kernels/gemm_block.hpp"
#include "cpu/kernels/grouped.hpp"
#include "cpu/ops/convolution.hpp"

namespace tenon::cpu {
namespace {

int64_t grouped_size(Isa /*isa*/, const Filter& filter) {
  return filter.groups * filter.group_outputs * filter.group_inputs * filter.window.taps();
}

/// From [outputs, inputs, rows, 3] to [vectors, rows, inputs, 3, lanes].
void pack_grouped(const Machine& machine, const Filter& filter, const float* weights, float* to) {
  const int64_t lanes = block_kernels(machine.isa).lanes;
  const int64_t inputs = filter.group_inputs;
  const int64_t taps = filter.window.taps();
  for (int64_t output = 0; output < filter.groups * filter.group_outputs; ++output) {
    float* lane = to + output / lanes * lanes * inputs * taps + output % lanes;
    for (int64_t input = 0; input < inputs; ++input) {
      for (int64_t tap = 0; tap < taps; ++tap, ++weights) {
        const int64_t place = (tap / kGroupedTaps * inputs + input) * kGroupedTaps;
        std::memcpy(lane + (place + tap % kGroupedTaps) * lanes, weights, sizeof(float));
      }
    }
  }
}

/// A task is one vector of channels in a band of rows that stays in the cache.
class GroupedStep {
 public:
  GroupedStep(Binder& binder, const Convolution& convolution)
      : window_(convolution.window),
        input_(binder.arranged(convolution.input, channels_last_order(4))),
        weights_(convolution.weights),
        finish_(convolution.finish),
        channels_(convolution.input_channels()),
        group_size_(channels_ / convolution.groups),
        lanes_(block_kernels(binder.isa()).lanes),
        lines_(convolution.images() * window_.y.output),
        convolve_(grouped_kernel(binder.isa(), group_size_, window_.x.stride)),
        activate_(activate_kernel(binder.isa())) {
    const Machine& machine = binder.machine();
    const int64_t bytes = (input_.size() + finish_.output.size()) * kFloatBytes;
    bands_ =
        std::min(round_up(ceil_div(bytes, machine.cache_bytes / 4), machine.pool.size()), lines_);
  }

  void operator()(const Frame& frame) const {
    const int64_t cost = finish_.output.size() / bands_ * (2 + window_.taps() * group_size_ / 16);
    frame.parallel(bands_, cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t band = begin; band < end; ++band) {
        run_lines(frame, lines_ * band / bands_, lines_ * (band + 1) / bands_);
      }
    });
  }

 private:
  void run_lines(const Frame& frame, int64_t begin, int64_t end) const {
    const int64_t height = window_.y.output;
    const int64_t line_size = window_.x.output * channels_;
    const Destination output = finish_.at(frame);
    for (int64_t channel = 0; channel < channels_; channel += lanes_) {
      const float* weights = weights_.at(frame) + channel * group_size_ * window_.taps();
      for (int64_t line = begin; line < end; ++line) {
        const float* image = frame.data(input_) + line / height * input_.strides[0] + channel;
        convolve_({window_, channels_, group_size_, image, weights, line % height,
                   output.moved(line * line_size, channel)});
      }
    }
    if (output.activation.needs_a_pass()) {
      float* written = output.data + begin * line_size;
      activate_(output.activation, written, written, (end - begin) * line_size);
    }
  }

  Window window_;
  Tensor input_;
  PackedWeights weights_;
  Finish finish_;
  int64_t channels_;
  int64_t group_size_;
  int64_t lanes_;
  int64_t lines_;
  int64_t bands_;
  GroupedKernel convolve_;
  Activate activate_;
};

void bind_grouped(Binder& binder, const Convolution& convolution) {
  binder.step("conv_grouped", convolution.flops(), GroupedStep(binder, convolution));
}

}  // namespace

const ConvolutionAlgorithm kGroupedConvolution{"grouped", false, grouped_size, pack_grouped,
                                               bind_grouped};

bool has_narrow_groups(Isa isa, const Filter& filter) {
  const int64_t lanes = block_kernels(isa).lanes;
  const int64_t size = filter.group_inputs;
  const WindowAxis& x = filter.window.x;
  return filter.groups > 1 && size > 1 && size == filter.group_outputs && lanes % size == 0 &&
         filter.groups * size % lanes == 0 && x.taps == kGroupedTaps && x.dilation == 1 &&
         x.stride <= 2;
}

}  // namespace tenon::cpu
