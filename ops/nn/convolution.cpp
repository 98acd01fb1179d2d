// Conv, ConvTranspose and Col2Im.
#include <algorithm>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"
#include "ops/nn/products.hpp"
#include "ops/nn/window.hpp"
#include "ops/support/arithmetic.hpp"

namespace tenon {
namespace {

enum class Flow { kPixelsToPositions, kPositionsToPixels };

/// Adds one input plane, weighted by tap, to one output plane.
void accumulate_plane(std::span<const TapRun> runs, int64_t step, Flow flow, const double* weights,
                      const double* input, double* output) {
  for (const auto& [tap, position, pixel, count] : runs) {
    const double weight = weights[tap];
    if (flow == Flow::kPixelsToPositions) {
      for (int64_t i = 0; i < count; ++i) {
        output[position + i] += weight * input[pixel + i * step];
      }
    } else {
      for (int64_t i = 0; i < count; ++i) {
        output[pixel + i * step] += weight * input[position + i];
      }
    }
  }
}

void convolve(const Call& call, Flow flow) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const bool transposed = flow == Flow::kPositionsToPixels;
  const Shape sizes = to_shape(spatial(input));
  const Shape taps = to_shape(spatial(call.input(1)));
  const Window window = transposed ? Window::transposed(sizes, taps, call.attributes())
                                   : Window::over(sizes, taps, call.attributes());

  const int64_t groups = call.attributes().integer("group");
  const int64_t inputs_per_group = input.dim(1) / groups;
  const int64_t outputs_per_group = output.dim(1) / groups;
  const int64_t tap_count = product(taps).value();
  const AroundAxis planes(input.dims(), 1);
  const std::vector<double> x = widen<double>(input);
  const std::vector<double> weights = widen<double>(call.input(1));
  const std::vector<double> bias = widen_or(call, 2, output.dim(1));

  const AroundAxis results(output.dims(), 1);
  std::vector<double> y(output.size());
  for (int64_t index = 0; index < results.outer * results.size; ++index) {
    std::fill_n(&y[index * results.inner], results.inner, bias[index % results.size]);
  }
  window.visit_runs([&](std::span<const TapRun> runs) {
    for (int64_t index = 0; index < results.outer * results.size; ++index) {
      const int64_t image = index / results.size;
      const int64_t to = index % results.size;
      allow_interruption();
      for (int64_t member = 0; member < inputs_per_group; ++member) {
        const int64_t from = to / outputs_per_group * inputs_per_group + member;
        const int64_t filter = transposed ? from * outputs_per_group + to % outputs_per_group
                                          : to * inputs_per_group + member;
        accumulate_plane(runs, window.step(), flow, &weights[filter * tap_count],
                         x.data() + planes.offset(image, from, 0), &y[index * results.inner]);
      }
    }
  });
  narrow(y, output);
}

/// The rank of input 0 and of the weights, if either tells it.
std::optional<int64_t> convolution_rank(const Inference& node, size_t weights) {
  for (const size_t input : {weights, size_t{0}}) {
    if (node.has_shape(input)) {
      require_least_rank(node, input, 3);
      return node.rank(input);
    }
  }
  return std::nullopt;
}

void conv_types(Inference& node) {
  // ConvInteger decomposes into a Conv on int32.
  same_types(node.dtype(0) == DType::kInt32 ? Types::kInteger : Types::kFloat)(node);
}

void conv_shapes(Inference& node) {
  if (std::optional<Shape> shape = convolution_shape(node, 1)) {
    require_shape(node, 2, {(*shape)[1]}, "the bias");
    node.set_shape(0, std::move(*shape));
  }
}

void conv_transpose_shapes(Inference& node) {
  const std::optional<int64_t> rank = convolution_rank(node, 1);
  if (!rank) {
    return;
  }
  const Shape x = shape_of_rank(node, 0, *rank);
  const Shape weights = shape_of_rank(node, 1, *rank);
  const int64_t groups = positive_attribute(node.attributes(), "group");
  divide_evenly(unify(x[1], weights[0], "the channels of the input and of the weights"), groups,
                "the input channels");
  const Dim channels = weights[1] * groups;
  require_shape(node, 2, {channels}, "the bias");
  const Window window = Window::transposed(spatial(x), spatial(weights), node.attributes());
  node.set_shape(0, joined({x[0], channels}, window.pixels()));
}

void col2im_shapes(Inference& node) {
  const Shape columns = shape_of_rank(node, 0, 3);
  const auto pixels = elements_or_unknown(node, 1);
  const auto taps = elements_or_unknown(node, 2);
  if (!pixels || !taps) {
    return;
  }
  for (const Dim& size : *pixels) {
    require_size(size, "a size of the image");
  }
  const Window window = Window::over(*pixels, *taps, node.attributes());
  unify(columns[2], product(window.positions()), "the numbers of columns and of blocks");
  const Dim channels = divide_evenly(columns[1], product(*taps), "the length of a column");
  node.set_shape(0, joined({columns[0], channels}, *pixels));
}

void col2im(const Call& call) {
  const Shape taps = to_shape(call.input(2).integers());
  const Window window = Window::over(to_shape(spatial(call.output())), taps, call.attributes());
  const int64_t tap_count = product(taps).value();
  const int64_t positions = call.input(0).dim(2);
  const int64_t pixels = element_count(spatial(call.output()));

  visit_wide(call.output().dtype(), [&]<class T>(T) {
    const std::vector<T> columns = widen<T>(call.input(0));
    std::vector<T> image(call.output().size());
    window.visit_runs([&](std::span<const TapRun> runs) {
      for (int64_t plane = 0; plane < std::ssize(image) / pixels; ++plane) {
        for (const TapRun& run : runs) {
          const int64_t first = (plane * tap_count + run.tap) * positions + run.position;
          for (int64_t i = 0; i < run.count; ++i) {
            T& sum = image[plane * pixels + run.pixel + i * window.step()];
            sum = arithmetic::kAdd(sum, columns[first + i]);
          }
        }
      }
    });
    narrow(image, call.output());
  });
}

}  // namespace

std::vector<AttributeSpec> convolution_attributes() {
  return window_attributes(
      {auto_pad_attribute(), optional_attribute<Ints>("kernel_shape"), {"group", 1}});
}

std::optional<Shape> convolution_shape(const Inference& node, size_t weights) {
  const std::optional<int64_t> rank = convolution_rank(node, weights);
  if (!rank) {
    return std::nullopt;
  }
  const Shape x = shape_of_rank(node, 0, *rank);
  const Shape filters = shape_of_rank(node, weights, *rank);
  const int64_t groups = positive_attribute(node.attributes(), "group");
  unify(x[1], filters[1] * groups, "the channels of the input and those that the weights expect");
  divide_evenly(filters[0], groups, "the output channels");
  const Window window = Window::over(spatial(x), spatial(filters), node.attributes());
  return joined({x[0], filters[0]}, window.positions());
}

void add_convolution_operators(OperatorSet& operators) {
  operators.add({
      .name = "Conv",
      .inputs = {2, 3},
      .attributes = convolution_attributes(),
      .traits = kAnyRank | kComputeBound,
      .types = conv_types,
      .shapes = conv_shapes,
      .kernel = [](const Call& call) { convolve(call, Flow::kPixelsToPositions); },
  });

  std::vector<AttributeSpec> transposed = convolution_attributes();
  transposed.push_back(optional_attribute<Ints>("output_padding"));
  transposed.push_back(optional_attribute<Ints>("output_shape"));
  operators.add({
      .name = "ConvTranspose",
      .inputs = {2, 3},
      .attributes = std::move(transposed),
      .traits = kAnyRank | kComputeBound,
      .types = same_types(Types::kFloat),
      .shapes = conv_transpose_shapes,
      .kernel = [](const Call& call) { convolve(call, Flow::kPositionsToPixels); },
  });

  operators.add({
      .name = "Col2Im",
      .inputs = {3},
      .attributes = window_attributes({}),
      .shape_operands = {1, 2},
      .traits = kAnyRank,
      .types = data_and_indices(),
      .shapes = col2im_shapes,
      .kernel = col2im,
  });
}

}  // namespace tenon
