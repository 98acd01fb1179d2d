// Fourier transforms of short frames, as one product with a matrix of the basis functions.
#include <cmath>
#include <numbers>
#include <vector>

#include "cpu/engine/compiler.hpp"
#include "cpu/kernels/gemm.hpp"
#include "cpu/ops/lines.hpp"
#include "cpu/ops/shape_operands.hpp"

namespace tenon::cpu {
namespace {

/// The matrix grows with the square of the length.
constexpr int64_t kLongestTransform = 2048;

struct Transform {
  int axis;
  int64_t length;
  int64_t samples;  // those that are read; the rest of the length is zeros
  int64_t parts;    // 1 for a real signal, 2 for a complex one
  int64_t bins;
  bool inverse;

  /// Empty unless all of it is known before the shapes are.
  static std::optional<Transform> of(Node node) {
    const Operand signal = node.input(0);
    const std::optional<int64_t> axis = node.input(2) ? constant_integer(node.input(2)) : -2;
    if (!axis || signal.rank() < 0 || node.output().rank() < 0) {
      return std::nullopt;
    }
    const int64_t given = signal.dim(*axis);
    const int64_t length = node.input(1) ? constant_integer(node.input(1)).value_or(0) : given;
    const int64_t bins = node.output().dim(*axis);
    if (std::min({given, length, bins, signal.dim(-1)}) <= 0) {
      return std::nullopt;
    }
    return Transform{
        axis_index(*axis, signal.rank()), length, std::min(given, length), signal.dim(-1), bins,
        node.integer("inverse") != 0};
  }

  /// A row for each part of each sample, and a column for each part of each bin.
  std::vector<float> basis() const {
    std::vector<float> cosines(length);
    std::vector<float> sines(length);
    for (int64_t phase = 0; phase < length; ++phase) {
      const double angle = (inverse ? 2 : -2) * std::numbers::pi * phase / length;
      const auto scaled = [&](double value) {
        // Exact at right angles, so that the bins that must be real have no stray phase.
        return (4 * phase % length == 0 ? std::round(value) : value) / (inverse ? length : 1);
      };
      cosines[phase] = static_cast<float>(scaled(std::cos(angle)));
      sines[phase] = static_cast<float>(scaled(std::sin(angle)));
    }
    std::vector<float> matrix;
    matrix.reserve(samples * parts * bins * 2);
    for (int64_t row = 0; row < samples * parts; ++row) {
      const bool is_imaginary = row % parts == 1;
      for (int64_t bin = 0; bin < bins; ++bin) {
        const int64_t phase = row / parts * bin % length;
        matrix.push_back(is_imaginary ? -sines[phase] : cosines[phase]);
        matrix.push_back(is_imaginary ? cosines[phase] : sines[phase]);
      }
    }
    return matrix;
  }
};

Refusal claim_fourier(Node node) {
  const std::optional<Transform> transform = Transform::of(node);
  if (!transform || transform->length > kLongestTransform) {
    return "the length is too great, or is not known at load";
  }
  if (transform->inverse && node.integer("onesided") != 0) {
    return "no kernel that restores a real signal";
  }
  return claim_type(node.output(), {DType::kFloat32});
}

Kernel compile_fourier(Compiler& compiler, Node node) {
  const Transform transform = *Transform::of(node);
  const int64_t depth = transform.samples * transform.parts;
  const int64_t columns = 2 * transform.bins;
  float* basis = compiler.allocate(packed_size(compiler.isa(), depth, columns));
  pack_matrix(compiler.isa(), {transform.basis().data(), depth, columns, columns, 1}, basis);

  return [=, axis = transform.axis](Binder& binder) {
    Order order = plain_order(node.input(0).rank());
    order.erase(axis);
    order.insert(order.size() - 1, axis);
    const Tensor x = binder.input(node.input(0), order);
    const Tensor y = binder.output(node.output(), order);
    const Product shape{.rows = y.size() / columns,
                        .columns = columns,
                        .depth = depth,
                        .a_rows = x.dims[axis] * x.dims[-1],
                        .b = basis,
                        .c_rows = columns};
    binder.step("fourier", shape.flops(), [=, &machine = binder.machine()](const Frame& frame) {
      Product product = shape;
      product.a = frame.data(x);
      product.output.data = frame.data(y);
      multiply(machine, product);
    });
  };
}

const Family kFourier{{"DFT", claim_fourier, compile_fourier}};

}  // namespace
}  // namespace tenon::cpu
