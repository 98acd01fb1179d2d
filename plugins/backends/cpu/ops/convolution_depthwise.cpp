// Depthwise convolution, alone or between the convolutions that widen and narrow its channels.
#include <optional>

#include "cpu/kernels/depthwise.hpp"
#include "cpu/kernels/transpose.hpp"
#include "cpu/ops/convolution_direct.hpp"

namespace tenon::cpu {
namespace {

int64_t depthwise_size(Isa /*isa*/, const Filter& filter) {
  return filter.window.taps() * filter.groups;
}

void pack_depthwise(const Machine& machine, const Filter& filter, const float* weights, float* to) {
  const int64_t taps = filter.window.taps();
  transpose_kernel(machine.isa)(weights, taps, filter.groups, taps, to, filter.groups);
}

/// Computes rows of a depthwise convolution, from and to whatever memory it is given.
class DepthwiseRows {
 public:
  DepthwiseRows(Isa isa, const Convolution& convolution)
      : window_(convolution.window),
        channels_(convolution.groups),
        // A long row is done in segments whose inputs stay in the cache for all the channels.
        segment_(round_up(ceil_div(32768, channels_), kDepthwisePixels)),
        weights_(convolution.weights),
        finish_(convolution.finish),
        convolve_(depthwise_kernel(isa, window_)),
        activate_(activate_kernel(isa)) {}

  int64_t segments() const { return ceil_div(window_.x.output, segment_); }
  int64_t segment_cost() const {
    return std::min(segment_, window_.x.output) * channels_ * (2 + window_.taps() / 8);
  }

  void compute(const Frame& frame, const float* image, int64_t kept_rows, int64_t row,
               int64_t segment, float* to) const {
    const int64_t first = segment * segment_;
    DepthwiseLine line{window_,
                       channels_,
                       image,
                       kept_rows,
                       weights_.at(frame),
                       row,
                       first,
                       std::min(first + segment_, window_.x.output),
                       finish_.at(frame)};
    line.output.data = to;
    convolve_(line);
    if (finish_.activation.needs_a_pass()) {
      float* written = to + first * channels_;
      activate_(finish_.activation, written, written, (line.end - first) * channels_);
    }
  }

 private:
  Window window_;
  int64_t channels_;
  int64_t segment_;
  PackedWeights weights_;
  Finish finish_;
  DepthwiseKernel convolve_;
  Activate activate_;
};

void bind_depthwise(Binder& binder, const Convolution& convolution) {
  const Tensor input = binder.arranged(convolution.input, channels_last_order(4));
  const Tensor output = convolution.finish.output;
  const DepthwiseRows rows(binder.isa(), convolution);
  binder.step("conv_depthwise", convolution.flops(), [=](const Frame& frame) {
    const int64_t height = output.dims[2];
    const int64_t segments = rows.segments();
    frame.parallel(output.dims[0] * height * segments, rows.segment_cost(),
                   [&](int64_t begin, int64_t end, int /*worker*/) {
                     for (int64_t index = begin; index < end; ++index) {
                       const int64_t line = index / segments;
                       rows.compute(frame, frame.data(input) + line / height * input.strides[0],
                                    input.dims[2], line % height, index % segments,
                                    frame.data(output) + line * output.dims[3] * output.dims[1]);
                     }
                   });
  });
}

/// Takes each row through the whole chain, so that the images between the convolutions exist only
/// as a few rows in each thread's cache.
class ChainStep {
 public:
  ChainStep(Binder& binder, const DepthwiseChain& chain)
      : y_(chain.depthwise.window.y),
        kept_rows_(y_.input),
        images_(chain.depthwise.images()),
        input_line_(chain.depthwise.window.x.input * chain.depthwise.groups),
        output_line_(chain.depthwise.window.x.output * chain.depthwise.groups),
        rows_(binder.isa(), chain.depthwise),
        output_(chain.depthwise.finish.output.address) {
    if (chain.before) {
      DirectProduct product = direct_product(binder, *chain.before);
      const Multiplier multiplier(binder, chain.before->weights.factors,
                                  chain.before->window.x.output, product.shape.depth);
      before_ = {*chain.before, std::move(product), multiplier};
      kept_rows_ = std::min(y_.extent(), y_.input);
      ring_ = binder.workspace(kept_rows_ * input_line_ * kFloatBytes);
    } else {
      input_ = binder.arranged(chain.depthwise.input, channels_last_order(4)).address;
    }
    if (chain.after) {
      after_ = {*chain.after,
                Multiplier(binder, chain.after->weights.factors, chain.after->window.x.output,
                           chain.after->input_channels())};
      line_ = binder.workspace(output_line_ * kFloatBytes);
    }
  }

  void operator()(const Frame& frame) const {
    // Each part computes the rows that it shares with the one above again, so there are few parts.
    const int64_t lines = images_ * y_.output;
    const int64_t parts =
        frame.pool().size() * std::clamp<int64_t>(lines / frame.pool().size() / 24, 1, 4);
    const int64_t cost = ceil_div(lines, parts) * (input_line_ + output_line_);
    frame.parallel(parts, cost, [&](int64_t begin, int64_t end, int worker) {
      run_lines(frame, worker, lines * begin / parts, lines * end / parts);
    });
  }

 private:
  struct Producer {
    Convolution convolution;
    DirectProduct product;
    Multiplier multiplier;
  };
  struct Consumer {
    Convolution convolution;
    Multiplier multiplier;
  };

  void run_lines(const Frame& frame, int worker, int64_t begin, int64_t end) const {
    float* ring = before_ ? frame.data(ring_, worker) : nullptr;
    int64_t produced = 0;
    for (int64_t line = begin; line < end; ++line) {
      const int64_t image = line / y_.output;
      const int64_t row = line % y_.output;
      if (before_) {
        produced = std::max(row == 0 ? 0 : produced, y_.start(row));
        for (; produced < std::min(y_.start(row) + y_.extent(), y_.input); ++produced) {
          produce(frame, worker, image, produced, ring + produced % kept_rows_ * input_line_);
        }
      }
      const float* source = before_ ? ring : frame.data(input_) + image * y_.input * input_line_;
      float* target =
          after_ ? frame.data(line_, worker) : frame.data(output_) + line * output_line_;
      for (int64_t segment = 0; segment < rows_.segments(); ++segment) {
        rows_.compute(frame, source, kept_rows_, row, segment, target);
      }
      if (after_) {
        consume(frame, worker, line, target);
      }
    }
  }

  void produce(const Frame& frame, int worker, int64_t image, int64_t row, float* to) const {
    Product product = before_->product.shape;
    const auto [image_stride, row_stride, pixel_stride] = product.a_rows.strides;
    product.rows = before_->convolution.window.x.output;
    product.a = frame.data(before_->product.input) + image * image_stride + row * row_stride;
    product.a_rows = pixel_stride;
    product.a_pieces = before_->product.pieces;
    product.b = before_->convolution.weights.at(frame);
    product.output = before_->convolution.finish.at(frame);
    product.output.data = to;
    before_->multiplier.here(frame, worker, product);
  }

  void consume(const Frame& frame, int worker, int64_t line, const float* from) const {
    const auto& [convolution, multiplier] = *after_;
    const int64_t pixels = convolution.window.x.output;
    const int64_t inputs = convolution.input_channels();
    const int64_t outputs = convolution.output_channels();
    multiplier.here(frame, worker,
                    {.rows = pixels,
                     .columns = outputs,
                     .depth = inputs,
                     .a = from,
                     .a_rows = inputs,
                     .b = convolution.weights.at(frame),
                     .output = convolution.finish.at(frame).moved(line * pixels * outputs, 0),
                     .c_rows = outputs});
  }

  WindowAxis y_;
  int64_t kept_rows_;
  int64_t images_;
  int64_t input_line_;
  int64_t output_line_;
  DepthwiseRows rows_;
  std::optional<Producer> before_;
  std::optional<Consumer> after_;
  Address input_;
  Address output_;
  Workspace ring_;
  Workspace line_;
};

}  // namespace

const ConvolutionAlgorithm kDepthwiseConvolution{"depthwise", false, depthwise_size, pack_depthwise,
                                                 bind_depthwise};

bool chaining_pays(const Machine& machine, const Dims& input, const Dims& output, int64_t weights) {
  if (input.size() != 4 || input.product() == 0) {
    return false;
  }
  const int64_t cache_floats = machine.cache_bytes / kFloatBytes;
  const int64_t threads = machine.pool.size();
  const bool overflows_cache =
      (input.product() + output.product()) / threads > cache_floats * 3 / 4;
  const bool rows_are_worthwhile = output[3] >= 12 && output[0] * output[2] >= 6 * threads;
  return overflows_cache && rows_are_worthwhile && weights <= cache_floats / 2;
}

void bind_chain(Binder& binder, const DepthwiseChain& chain) {
  const int64_t flops = chain.depthwise.flops() + (chain.before ? chain.before->flops() : 0) +
                        (chain.after ? chain.after->flops() : 0);
  binder.step("conv_chain", flops, ChainStep(binder, chain));
}

}  // namespace tenon::cpu
