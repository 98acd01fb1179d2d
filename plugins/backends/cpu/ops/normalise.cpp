// Softmax, and normalisation over rows, over groups of channels or by stored statistics.
#include <cmath>
#include <numeric>

#include "cpu/engine/compiler.hpp"
#include "cpu/ops/activation.hpp"
#include "cpu/ops/element_chain.hpp"
#include "cpu/ops/lines.hpp"

namespace tenon::cpu {
namespace {

Kernel compile_softmax(Compiler& /*compiler*/, Node node) {
  return [node, axis = node.integer("axis"), logarithm = node.is("LogSoftmax")](Binder& binder) {
    const LinedInput input(binder, node.input(0), axis);
    const LineLayout layout = input.layout;
    const Address x = input.tensor.address;
    const Address y = binder.output_over(node.output(), input.tensor).address;
    const auto softmax = line_kernels(binder.isa()).softmax;
    binder.step("softmax", 5 * input.tensor.size(), [=](const Frame& frame) {
      layout.parallel(frame, frame.data(x), 6, [&](const Lines& lines, int64_t first) {
        softmax(lines, logarithm, frame.data(y) + layout.line_start(first));
      });
    });
  };
}

/// A scale or a bias, spread to the length of a row.
struct RowWeights {
  Address address;
  int64_t row_stride = 0;  // zero unless the rows have different ones

  RowWeights(Binder& binder, Operand operand, const Dims& dims, int first_axis) {
    if (!operand) {
      return;
    }
    Tensor weights = binder.input(operand).broadcast_to(dims);
    if (std::all_of(weights.strides.begin(), weights.strides.begin() + first_axis,
                    [](int64_t stride) { return stride == 0; })) {
      std::fill_n(weights.dims.begin(), first_axis, 1);
    } else {
      row_stride = dims.product(first_axis, dims.size());
    }
    address = binder.arranged(weights, plain_order(dims.size())).address;
  }

  const float* of_row(const Frame& frame, int64_t row) const {
    return address ? frame.data(address) + row * row_stride : nullptr;
  }
};

Address optional_output(Binder& binder, Operand operand) {
  return operand ? binder.output(operand).address : Address();
}

Kernel compile_row_norm(Compiler& /*compiler*/, Node node) {
  const RowNorm settings{node.is("LayerNormalization"), node.real("epsilon")};
  return [node, settings, axis = node.integer("axis")](Binder& binder) {
    const Tensor input = binder.plain(node.input(0));
    const int first_axis = axis_index(axis, input.rank());
    const int64_t rows = input.dims.product(0, first_axis);
    const int64_t length = input.dims.product(first_axis, input.rank());
    const RowWeights scale(binder, node.input(1), input.dims, first_axis);
    const RowWeights bias(binder, node.input(2), input.dims, first_axis);
    const Address x = input.address;
    const Address y = binder.output_over(node.output(), input).address;
    const Address means = optional_output(binder, node.output(1));
    const Address inverse_deviations = optional_output(binder, node.output(2));
    const auto normalise = line_kernels(binder.isa()).normalise;
    binder.step("row_norm", 8 * input.size(), [=](const Frame& frame) {
      frame.parallel(rows, 3 * length, [&](int64_t begin, int64_t end, int) {
        RowNorm norm = settings;
        for (int64_t row = begin; row < end; ++row) {
          norm.scale = scale.of_row(frame, row);
          norm.bias = bias.of_row(frame, row);
          const RowStatistics found =
              normalise(frame.data(x) + row * length, length, norm, frame.data(y) + row * length);
          if (means) {
            frame.data(means)[row] = found.mean;
          }
          if (inverse_deviations) {
            frame.data(inverse_deviations)[row] = found.inverse_deviation;
          }
        }
      });
    });
  };
}

/// Views a dense [channels] or [images, channels] so that it broadcasts to images of this rank.
Tensor per_channel(Tensor values, int rank) {
  for (int axis = 2; axis < rank; ++axis) {
    values.dims.push_back(1);
    values.strides.push_back(0);
  }
  return values;
}

/// y = activation((x - mean) * factor + bias)
class Standardiser {
 public:
  Standardiser(Compiler& compiler, Node node) : bias_(node.input(2)), output_(node.output()) {
    const std::optional<Node> reader = compiler.sole_reader(output_);
    activation_ = reader ? activation_of(*reader) : std::nullopt;
    if (activation_) {
      compiler.absorb(*reader);
      output_ = reader->output();
    }
  }

  void bind(Binder& binder, const Tensor& x, const Tensor& means, const Tensor& factors) const {
    const Tensor mean = per_channel(means, x.rank());
    const Tensor factor = per_channel(factors, x.rank());
    const Tensor bias = per_channel(binder.plain(bias_), x.rank());
    ElementChain chain(binder);
    chain.then(ElementOp::kSub, {&x, &mean});
    chain.then(ElementOp::kMulAdd, {ElementChain::kPrevious, &factor, &bias});
    if (activation_) {
      chain.then({.activation = *activation_}, std::span(&ElementChain::kPrevious, 1));
    }
    chain.finish(output_, "standardise");
  }

 private:
  Operand bias_;
  Operand output_;
  std::optional<Activation> activation_;
};

Refusal claim_batch_norm(Node node) {
  const bool trains = node.integer("training_mode") != 0 || node.output(1);
  return trains ? "no kernel for training" : claim_floats(node);
}

Kernel compile_batch_norm(Compiler& compiler, Node node) {
  const Standardiser standardiser(compiler, node);
  return [node, standardiser, epsilon = node.real("epsilon")](Binder& binder) {
    const Address scale = binder.plain(node.input(1)).address;
    const Tensor variance = binder.plain(node.input(4));
    const Tensor factors = binder.temporary(DType::kFloat32, variance.dims);
    binder.step("channel_factors", 0, [=](const Frame& frame) {
      for (int64_t channel = 0; channel < factors.size(); ++channel) {
        frame.data(factors)[channel] =
            frame.data(scale)[channel] / std::sqrt(frame.data(variance)[channel] + epsilon);
      }
    });
    standardiser.bind(binder, binder.input(node.input(0)), binder.plain(node.input(3)), factors);
  };
}

/// Turns the mean and the summed squared deviation of each channel into the mean of its group and
/// the factor for its elements.
void pool_channels(float* means, float* squares, const float* scales, int64_t channels,
                   int64_t area, float epsilon) {
  const auto count = static_cast<double>(channels);
  const double mean = std::accumulate(means, means + channels, 0.0) / count;
  double variance = 0;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double offset = means[channel] - mean;
    variance += (squares[channel] / static_cast<double>(area) + offset * offset) / count;
  }
  const double inverse_deviation = 1 / std::sqrt(variance + epsilon);
  for (int64_t channel = 0; channel < channels; ++channel) {
    means[channel] = static_cast<float>(mean);
    squares[channel] = static_cast<float>(scales[channel] * inverse_deviation);
  }
}

Kernel compile_group_norm(Compiler& compiler, Node node) {
  const Standardiser standardiser(compiler, node);
  return [node, standardiser, epsilon = node.real("epsilon")](Binder& binder) {
    const Tensor given = binder.input(node.input(0));
    const Order planar = plain_order(given.rank());
    const Order order = given.is_dense(planar) ? planar : channels_last_order(given.rank());
    const Tensor x = binder.input(node.input(0), order);
    const LineLayout layout = LineLayout::of(x.dims, order, AxisSet().set().reset(0).reset(1));
    const int64_t channels = x.dims[1];
    const int64_t group_size = node.has("num_groups") ? channels / node.integer("num_groups") : 1;
    const Address scale = binder.plain(node.input(1)).address;
    const Tensor means = binder.temporary(DType::kFloat32, {x.dims[0], channels});
    const Tensor factors = binder.temporary(DType::kFloat32, means.dims);
    const auto reduce = line_kernels(binder.isa()).reduce;
    binder.step("channel_statistics", 4 * x.size(), [=](const Frame& frame) {
      layout.parallel(frame, frame.data(x), 2, [&](const Lines& lines, int64_t first) {
        float* mean = frame.data(means) + first;
        reduce(Reduction::kSum, lines, nullptr, mean);
        for (int64_t line = 0; line < lines.count; ++line) {
          mean[line] /= static_cast<float>(lines.length);
        }
        reduce(Reduction::kSumOfSquares, lines, mean, frame.data(factors) + first);
      });
      for (int64_t first = 0; first < layout.line_count(); first += group_size) {
        pool_channels(frame.data(means) + first, frame.data(factors) + first,
                      frame.data(scale) + first % channels, group_size, layout.length, epsilon);
      }
    });
    standardiser.bind(binder, x, means, factors);
  };
}

const Family kNormalisations{
    {"BatchNormalization", claim_batch_norm, compile_batch_norm},
    {"GroupNormalization", claim_floats, compile_group_norm},
    {"InstanceNormalization", claim_floats, compile_group_norm},
    {"LayerNormalization", claim_floats, compile_row_norm},
    {"LogSoftmax", claim_floats, compile_softmax},
    {"RMSNormalization", claim_floats, compile_row_norm},
    {"Softmax", claim_floats, compile_softmax},
};

}  // namespace
}  // namespace tenon::cpu
