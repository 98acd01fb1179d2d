// ConvTranspose, as one direct convolution for each phase of the stride.
#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/kernels/gemm.hpp"
#include "cpu/ops/convolution_direct.hpp"

namespace tenon::cpu {
namespace {

/// Before cropping, input i and tap t meet at output i * stride + t * dilation. The outputs with
/// one remainder modulo the stride therefore see an ordinary convolution, with some of the taps.
struct Phase {
  int64_t first_tap;
  int64_t tap_step;
  int64_t tap_count;

  Phase(const WindowAxis& axis, int64_t remainder)
      : first_tap(0), tap_step(axis.stride / std::gcd(axis.stride, axis.dilation)) {
    const int64_t period = std::min(tap_step, axis.taps);  // after which the remainders repeat
    while (first_tap < period && first_tap * axis.dilation % axis.stride != remainder) {
      ++first_tap;
    }
    tap_count = first_tap < period ? ceil_div(axis.taps - first_tap, tap_step) : 0;
  }

  int64_t tap(int64_t index) const { return first_tap + index * tap_step; }
};

/// Weights are packed by phase, and a phase is known by its first tap.
int64_t taps_in_earlier_phases(const WindowAxis& axis, const Phase& phase) {
  const int64_t first = std::min(phase.first_tap, phase.tap_step);
  return first * (axis.taps / phase.tap_step) + std::min(first, axis.taps % phase.tap_step);
}

int64_t phase_weight_offset(Isa isa, const Filter& filter, const Phase& y, const Phase& x) {
  const int64_t taps = taps_in_earlier_phases(filter.window.y, y) * filter.window.x.taps +
                       y.tap_count * taps_in_earlier_phases(filter.window.x, x);
  return filter.groups * packed_size(isa, taps * filter.group_inputs, filter.group_outputs);
}

/// From [inputs, outputs, taps] to a matrix for each phase and group.
void pack_transposed(const Machine& machine, const Filter& filter, const float* weights,
                     float* to) {
  const auto& [y_axis, x_axis] = filter.window;
  const int64_t taps = filter.window.taps();
  const int64_t inputs = filter.group_inputs;
  const int64_t outputs = filter.group_outputs;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t row = tap / x_axis.taps;
    const int64_t column = tap % x_axis.taps;
    const Phase y(y_axis, row * y_axis.dilation % y_axis.stride);
    const Phase x(x_axis, column * x_axis.dilation % x_axis.stride);
    const int64_t depth = y.tap_count * x.tap_count * inputs;
    const int64_t place = row / y.tap_step * x.tap_count + column / x.tap_step;
    float* matrix = to + phase_weight_offset(machine.isa, filter, y, x);
    for (int64_t group = 0; group < filter.groups; ++group) {
      const MatrixView part{weights + group * inputs * outputs * taps + tap, inputs, outputs,
                            outputs * taps, taps};
      pack_rows(machine.isa, part, place * inputs, depth,
                matrix + group * packed_size(machine.isa, depth, outputs));
    }
  }
}

Margins transposed_margins(const WindowAxis& axis) {
  const int64_t last_input = (axis.output - 1 + axis.pad_begin) / axis.stride;
  return {std::max<int64_t>((axis.extent() - 1 - axis.pad_begin) / axis.stride, 0),
          std::max<int64_t>(last_input + 1 - axis.input, 0)};
}

void bind_phases(Binder& binder, const Convolution& convolution) {
  const WindowAxis& y = convolution.window.y;
  const WindowAxis& x = convolution.window.x;
  const Margins y_margins = transposed_margins(y);
  const Margins x_margins = transposed_margins(x);
  const Tensor input = padded_image(binder, convolution.input, y_margins, x_margins);
  const Dims& output_strides = convolution.finish.output.strides;
  const Filter filter{convolution.window, convolution.groups,
                      convolution.input_channels() / convolution.groups,
                      convolution.output_channels() / convolution.groups};
  const auto source = [](const WindowAxis& axis, int64_t position, int64_t tap) {
    return (position + axis.pad_begin - tap * axis.dilation) / axis.stride;
  };

  for (int64_t top = 0; top < std::min(y.stride, y.output); ++top) {
    for (int64_t left = 0; left < std::min(x.stride, x.output); ++left) {
      const Phase rows(y, (top + y.pad_begin) % y.stride);
      const Phase columns(x, (left + x.pad_begin) % x.stride);
      const std::array sizes{ceil_div(y.output - top, y.stride),
                             ceil_div(x.output - left, x.stride)};
      DirectProduct products{.input = input.address};
      products.shape = {
          .rows = convolution.images() * sizes[0] * sizes[1],
          .columns = filter.group_outputs,
          .depth = rows.tap_count * columns.tap_count * filter.group_inputs,
          .a_rows = {sizes, {input.strides[0], input.strides[2], input.strides[3]}},
          .c_rows = {sizes,
                     {output_strides[0], y.stride * output_strides[2],
                      x.stride * output_strides[3]}},
      };
      for (int64_t row = 0; row < rows.tap_count; ++row) {
        for (int64_t column = 0; column < columns.tap_count; ++column) {
          products.pieces.push_back(
              (y_margins.before + source(y, top, rows.tap(row))) * input.strides[2] +
              (x_margins.before + source(x, left, columns.tap(column))) * input.strides[3]);
        }
      }
      add_products(binder, "conv_transposed", convolution, std::move(products),
                   top * output_strides[2] + left * output_strides[3],
                   phase_weight_offset(binder.isa(), filter, rows, columns));
    }
  }
}

void bind_transposed(Binder& binder, const Convolution& convolution) {
  const Activation activation = convolution.finish.activation;
  if (!activation.needs_a_pass()) {
    bind_phases(binder, convolution);
    return;
  }
  // A phase's outputs are scattered, and often narrower than a vector.
  Convolution linear = convolution;
  linear.finish.activation = {};
  bind_phases(binder, linear);
  const Tensor output = convolution.finish.output;
  binder.step("activation", output.size(),
              [=, activate = activate_kernel(binder.isa())](const Frame& frame) {
                frame.parallel(output.size(), 2, [&](int64_t begin, int64_t end, int /*worker*/) {
                  activate(activation, frame.data(output) + begin, frame.data(output) + begin,
                           end - begin);
                });
              });
}

}  // namespace

const ConvolutionAlgorithm kTransposedConvolution{"transposed", true, direct_size, pack_transposed,
                                                  bind_transposed};

}  // namespace tenon::cpu
