#include "cpu/kernels/depthwise.hpp"
#include "cpu/kernels/transpose.hpp"
#include "cpu/ops/convolution.hpp"

namespace tenon::cpu {
namespace {

int64_t depthwise_size(Isa /*isa*/, const Filter& filter) {
  return filter.window.taps() * filter.groups;
}

void pack_depthwise(const Machine& machine, const Filter& filter, const float* weights, float* to) {
  const int64_t taps = filter.window.taps();
  transpose_kernel(machine.isa)(weights, taps, filter.groups, taps, to, filter.groups);
}

void bind_depthwise(Binder& binder, const Convolution& convolution, PackedWeights weights) {
  const Tensor input = binder.arranged(convolution.input, channels_last_order(4));
  const Window window = convolution.window;
  const int64_t channels = convolution.groups;
  const int64_t lines = convolution.images() * window.y.output;
  // A long line, such as a signal, is shared out in segments.
  const int64_t segment = round_up(ceil_div(ThreadPool::kPieceCost, channels), 8);
  const int64_t segments = ceil_div(window.x.output, segment);
  const int64_t segment_cost =
      std::min(segment, window.x.output) * channels * (2 + window.taps() / 8);
  const DepthwiseKernel convolve = depthwise_kernel(binder.isa());
  const Activate activate = activate_kernel(binder.isa());

  const int64_t flops = 2 * convolution.finish.output.size() * window.taps();
  binder.step("conv_depthwise", flops, [=, finish = convolution.finish](const Frame& frame) {
    frame.parallel(lines * segments, segment_cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t index = begin; index < end; ++index) {
        const int64_t line = index / segments;
        const int64_t first = index % segments * segment;
        const DepthwiseLine task{
            .window = window,
            .channels = channels,
            .image = frame.data(input) + line / window.y.output * input.strides[0],
            .weights = weights.at(frame),
            .row = line % window.y.output,
            .first = first,
            .end = std::min(first + segment, window.x.output),
            .output = finish.at(frame).moved(line * window.x.output * channels, 0),
        };
        convolve(task);
        if (finish.activation.needs_a_pass()) {
          float* written = task.output.data + first * channels;
          activate(finish.activation, written, written, (task.end - first) * channels);
        }
      }
    });
  });
}

}  // namespace

const ConvolutionAlgorithm kDepthwiseConvolution{"depthwise", false, depthwise_size, pack_depthwise,
                                                 bind_depthwise};

}  // namespace tenon::cpu
