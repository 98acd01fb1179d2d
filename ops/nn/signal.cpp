// Fourier transforms, window functions and the mel filter bank.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

struct Complex {
  double real = 0;
  double imaginary = 0;
};

void require_real_or_complex(const Dim& parts) {
  require(!differ(parts, 1) || !differ(parts, 2),
          "the last axis must have size 1 for real numbers or 2 for complex ones");
}

/// The bins of a real signal's spectrum that do not mirror others.
Dim one_sided(const Dim& length) {
  return floor_div(length, 2) + 1;
}

int64_t signal_axis(int64_t given, int64_t rank) {
  const int64_t axis = normalize_axis(given, rank);
  require(axis != rank - 1, "the last axis holds real and imaginary parts, not the signal");
  return axis;
}

/// Whether it turns one side of a spectrum back into a real signal.
bool restores_real_signal(const Attributes& attributes) {
  return attributes.flag("inverse") && attributes.flag("onesided");
}

void dft_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  require_scalar(node, 2);
  Shape shape = node.shape(0);
  require_real_or_complex(shape.back());
  const bool to_real = restores_real_signal(node.attributes());
  const std::optional<Ints> given_axis = node.has_input(2) ? node.integers(2) : Ints{-2};
  if (given_axis) {
    Dim& size = shape[signal_axis(given_axis->front(), node.rank(0))];
    if (node.has_input(1)) {
      size = size_operand(node, 1, 1, "dft_length");
    } else if (to_real) {
      size = 2 * (size - 1);
    }
    require(size.range().high > 0, "the signal is too short to be transformed");
    if (node.attributes().flag("onesided") && !to_real) {
      size = one_sided(size);
    }
  } else {
    shape = unknown_shape(node.rank(0));
  }
  shape.back() = to_real ? 1 : 2;
  node.set_shape(0, std::move(shape));
}

/// The powers of the root of unity of this order: clockwise, or for the inverse, anticlockwise.
std::vector<Complex> twiddles_of(int64_t length, bool inverse) {
  std::vector<Complex> twiddles(length);
  for (int64_t i = 0; i < length; ++i) {
    const double angle = (inverse ? kTurn : -kTurn) * i / length;
    twiddles[i] = {std::cos(angle), std::sin(angle)};
    if (4 * i % length == 0) {
      // Exact, so that the bins of a real signal that must be real have no stray phase.
      twiddles[i] = {std::round(twiddles[i].real), std::round(twiddles[i].imaginary)};
    }
  }
  return twiddles;
}

Complex fourier_sum(std::span<const Complex> signal, std::span<const Complex> twiddles,
                    int64_t bin) {
  const int64_t length = std::ssize(twiddles);
  Complex sum;
  int64_t phase = 0;
  for (const Complex& sample : signal) {
    const Complex& twiddle = twiddles[phase];
    sum.real += sample.real * twiddle.real - sample.imaginary * twiddle.imaginary;
    sum.imaginary += sample.real * twiddle.imaginary + sample.imaginary * twiddle.real;
    phase += phase + bin < length ? bin : bin - length;
  }
  return sum;
}

void dft(const Call& call) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const bool inverse = call.attributes().flag("inverse");
  const bool to_real = restores_real_signal(call.attributes());
  const int64_t axis =
      signal_axis(call.has_input(2) ? scalar_of<int64_t>(call.input(2)) : -2, input.rank());
  // These count complex numbers, not their parts.
  const AroundAxis from(std::span(input.dims()).first(input.rank() - 1), axis);
  const AroundAxis to(std::span(output.dims()).first(input.rank() - 1), axis);
  const int64_t natural_length = to_real ? to.size : from.size;
  const int64_t length = call.has_input(1) ? scalar_of<int64_t>(call.input(1)) : natural_length;
  const std::vector<Complex> twiddles = twiddles_of(length, inverse);
  const double scale = inverse ? 1.0 / length : 1;

  const std::vector<double> x = widen<double>(input);
  std::vector<double> y(output.size());
  std::vector<Complex> signal(std::min(from.size, to_real ? length / 2 + 1 : length));
  for_each_index(Ints{from.outer, from.inner}, [&](const Ints& line) {
    for (int64_t i = 0; i < std::ssize(signal); ++i) {
      const double* parts = &x[from.offset(line[0], i, line[1]) * input.dim(-1)];
      // A bin of one side stands for its mirror image too.
      const double weight = to_real && i > 0 && 2 * i < length ? 2 * scale : scale;
      signal[i] = {weight * parts[0], input.dim(-1) == 2 ? weight * parts[1] : 0};
    }
    for (int64_t bin = 0; bin < to.size; ++bin) {
      allow_interruption();
      const Complex sum = fourier_sum(signal, twiddles, bin);
      double* parts = &y[to.offset(line[0], bin, line[1]) * output.dim(-1)];
      parts[0] = sum.real;
      if (!to_real) {
        parts[1] = sum.imaginary;
      }
    }
  });
  narrow(y, output);
}

enum StftInput : size_t { kSignal, kFrameStep, kFrameWindow, kFrameLength };

void stft_types(Inference& node) {
  require_type(node, kSignal, Types::kFloat);
  require_same_type(node, {kSignal, kFrameWindow});
  require_type(node, kFrameStep, Types::kIndex);
  require_type(node, kFrameLength, Types::kIndex);
}

void stft_shapes(Inference& node) {
  // PyTorch exports a real signal without the axis of parts.
  const Shape& signal = node.shape(kSignal);
  if (signal.size() != 2) {
    require_real_or_complex(shape_of_rank(node, kSignal, 3)[2]);
  }
  Dim length = signal[1];
  if (node.has_input(kFrameLength)) {
    length = size_operand(node, kFrameLength, 1, "frame_length");
    require_shape(node, kFrameWindow, {length}, "the window");
  } else if (node.has_input(kFrameWindow)) {
    length = shape_of_rank(node, kFrameWindow, 1)[0];
  }
  const Dim room = signal[1] - length;
  require(room.range().high >= 0, "the signal is shorter than one frame");
  const Dim frames = floor_div(room, size_operand(node, kFrameStep, 1, "frame_step")) + 1;
  const Dim bins = node.attributes().flag("onesided") ? one_sided(length) : length;
  node.set_shape(0, {signal[0], frames, bins, 2});
}

Values decompose_stft(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  const auto int64_scalar = [&](Value* x) {
    return reshape(builder, cast(builder, x, DType::kInt64), {});
  };
  Value* signal = at_least_float32(builder, node.input(kSignal));
  if (rank_of(signal) == 2) {
    signal = unsqueeze(builder, signal, {2});
  }
  Value* window = node.input(kFrameWindow);
  Value* samples = int64_scalar(size_of(builder, signal, 1));
  Value* length = samples;
  if (window != nullptr) {
    length = int64_scalar(size_of(builder, window, 0));
  } else if (node.input(kFrameLength) != nullptr) {
    length = int64_scalar(node.input(kFrameLength));
  }

  Value* zero = scalar(builder, DType::kInt64, 0);
  Value* one = scalar(builder, DType::kInt64, 1);
  // There is always a first frame, so that a signal too short for it is an error.
  Value* room = builder.add("Max", {builder.add("Sub", {samples, length}), zero});
  Value* end = builder.add("Add", {room, one});
  Value* starts = builder.add("Range", {zero, end, int64_scalar(node.input(kFrameStep))});
  Value* indices = builder.add(
      "Add", {unsqueeze(builder, starts, {1}), builder.add("Range", {zero, length, one})});
  Value* frames = builder.add("Gather", {signal, indices}, {{"axis", 1}});
  if (window != nullptr) {
    frames =
        builder.add("Mul", {frames, unsqueeze(builder, at_least_float32(builder, window), {1})});
  }
  Value* spectra =
      builder.add("DFT", {frames}, {{"onesided", node.attributes.integer("onesided")}});
  return as_outputs(builder, node, {spectra});
}

AttributeSpec output_datatype_attribute() {
  return {"output_datatype", static_cast<int64_t>(DType::kFloat32)};
}

void generated_types(Inference& node) {
  require_type(node, 0, Types::kIndex);
  node.set_dtype(0, dtype_attribute(node.attributes(), "output_datatype"));
}

/// A window that is a sum of cosines, with these amplitudes from frequency 0 up.
Operator cosine_window(const char* name, std::array<double, 3> amplitudes) {
  const auto kernel = [amplitudes](const Call& call) {
    std::vector<double> values(call.output().size());
    const int64_t size = std::ssize(values);
    const int64_t period = call.attributes().flag("periodic") ? size : size - 1;
    for (int64_t i = 0; i < size; ++i) {
      // A symmetric window of one sample is its own peak.
      const double angle = period > 0 ? kTurn * i / period : kTurn / 2;
      values[i] =
          amplitudes[0] + amplitudes[1] * std::cos(angle) + amplitudes[2] * std::cos(2 * angle);
    }
    narrow(values, call.output());
  };
  return {
      .name = name,
      .attributes = {{"periodic", 1}, output_datatype_attribute()},
      .shape_operands = {0},
      .traits = kAnyRank,
      .types = generated_types,
      .shapes = [](Inference& node) { node.set_shape(0, {size_operand(node, 0, 0, "the size")}); },
      .kernel = kernel,
  };
}

void mel_types(Inference& node) {
  generated_types(node);
  require_type(node, 1, Types::kIndex);
  require_type(node, 2, Types::kIndex);
  require_type(node, 3, Types::kFloat);
  require_type(node, 4, Types::kFloat);
}

void mel_shapes(Inference& node) {
  node.set_shape(0, {one_sided(size_operand(node, 1, 1, "dft_length")),
                     size_operand(node, 0, 0, "num_mel_bins")});
}

void mel_weight_matrix(const Call& call) {
  const int64_t bins = call.output().dim(0);
  const int64_t bands = call.output().dim(1);
  const auto operand = [&](size_t input) { return scalar_of<double>(call.input(input)); };
  const double bins_per_hertz = (operand(1) + 1) / operand(2);
  require(
      operand(3) >= 0 && operand(3) <= operand(4) && 2 * operand(4) <= operand(2) && operand(2) > 0,
      "the edges, {} and {} Hz, must be in order and within half the sample rate of {}", operand(3),
      operand(4), operand(2));

  // The mel scale is logarithmic in 1 + hertz / 700. The bands' corners are evenly spaced on it.
  constexpr double kKnee = 700;
  const double low = std::log1p(operand(3) / kKnee);
  const double spacing = (std::log1p(operand(4) / kKnee) - low) / (bands + 2);
  const auto corner = [&](int64_t index) {
    return std::floor(kKnee * std::expm1(low + index * spacing) * bins_per_hertz);
  };

  std::vector<double> weights(call.output().size());
  for (int64_t band = 0; band < bands; ++band) {
    const double left = corner(band);
    const double peak = corner(band + 1);
    const double right = corner(band + 2);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double foot = bin < peak ? left : right;
      if (bin == peak || (bin > left && bin < right)) {
        weights[bin * bands + band] = bin == peak ? 1 : (bin - foot) / (peak - foot);
      }
    }
  }
  narrow(weights, call.output());
}

}  // namespace

void add_signal_operators(OperatorSet& operators) {
  operators.add({
      .name = "DFT",
      .inputs = {1, 3},
      .attributes = {{"inverse", 0}, {"onesided", 0}},
      .shape_operands = {1, 2},
      .types = data_and_indices(Types::kFloat),
      .shapes = dft_shapes,
      .kernel = dft,
  });
  operators.add({
      .name = "STFT",
      .inputs = {2, 4},
      .attributes = {{"onesided", 1}},
      .shape_operands = {kFrameStep, kFrameLength},
      .types = stft_types,
      .shapes = stft_shapes,
      .decompose = decompose_stft,
  });
  operators.add(cosine_window("HannWindow", {0.5, -0.5, 0}));
  operators.add(cosine_window("HammingWindow", {25.0 / 46, -21.0 / 46, 0}));
  operators.add(cosine_window("BlackmanWindow", {0.42, -0.5, 0.08}));
  operators.add({
      .name = "MelWeightMatrix",
      .inputs = {5},
      .attributes = {output_datatype_attribute()},
      .shape_operands = {0, 1},
      .traits = kAnyRank,
      .types = mel_types,
      .shapes = mel_shapes,
      .kernel = mel_weight_matrix,
  });
}

}  // namespace tenon
