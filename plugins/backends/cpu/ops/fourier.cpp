// Fourier transforms of short frames, as one product with a matrix of the basis functions.
#include <algorithm>
#include <cmath>
#include <memory>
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
};

/// A matrix with a row for each part of each sample, and a column for each part of each bin.
class FourierBasis {
 public:
  explicit FourierBasis(const Transform& transform) : transform_(transform) {
    const int64_t length = transform.length;
    for (int64_t phase = 0; phase < length; ++phase) {
      const double angle = (transform.inverse ? 2 : -2) * std::numbers::pi * phase / length;
      const auto scaled = [&](double value) {
        // Exact at right angles, so that the bins that must be real have no stray phase.
        const double exact = 4 * phase % length == 0 ? std::round(value) : value;
        return exact / (transform.inverse ? length : 1);
      };
      cosines_.push_back(scaled(std::cos(angle)));
      sines_.push_back(scaled(std::sin(angle)));
    }
  }

  int64_t rows() const { return transform_.samples * transform_.parts; }
  int64_t columns() const { return 2 * transform_.bins; }

  std::vector<float> matrix() const {
    std::vector<float> entries(rows() * columns());
    for (int64_t index = 0; index < std::ssize(entries); ++index) {
      entries[index] = static_cast<float>(at(index / columns(), index % columns()));
    }
    return entries;
  }

  /// A faint bin can cancel to nothing in float32, and models divide its parts to find its phase.
  /// So such bins are summed again in float64.
  void restore_lost_bins(const float* signal, float* spectrum) const {
    if (std::all_of(signal, signal + rows(), [](float sample) { return sample == 0; })) {
      return;
    }
    for (int64_t column = 0; column < columns(); column += 2) {
      if (spectrum[column] == 0 && spectrum[column + 1] == 0) {
        spectrum[column] = precise_sum(signal, column);
        spectrum[column + 1] = precise_sum(signal, column + 1);
      }
    }
  }

 private:
  double at(int64_t row, int64_t column) const {
    const int64_t phase = row / transform_.parts * (column / 2) % transform_.length;
    if (row % transform_.parts == column % 2) {
      return cosines_[phase];
    }
    return column % 2 == 1 ? sines_[phase] : -sines_[phase];
  }

  float precise_sum(const float* signal, int64_t column) const {
    double sum = 0;
    for (int64_t row = 0; row < rows(); ++row) {
      sum += signal[row] * at(row, column);
    }
    return static_cast<float>(sum);
  }

  Transform transform_;
  std::vector<double> cosines_;
  std::vector<double> sines_;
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
  const auto basis = std::make_shared<const FourierBasis>(transform);
  const int64_t depth = basis->rows();
  const int64_t columns = basis->columns();
  float* packed = compiler.allocate(packed_size(compiler.isa(), depth, columns));
  pack_matrix(compiler.isa(), {basis->matrix().data(), depth, columns, columns, 1}, packed);

  return [=, axis = transform.axis](Binder& binder) {
    Order order = plain_order(node.input(0).rank());
    order.erase(axis);
    order.insert(order.size() - 1, axis);
    const Tensor x = binder.input(node.input(0), order);
    const Tensor y = binder.output(node.output(), order);
    const int64_t frame_size = x.dims[axis] * x.dims[-1];
    const Product shape{.rows = y.size() / columns,
                        .columns = columns,
                        .depth = depth,
                        .a_rows = frame_size,
                        .b = packed,
                        .c_rows = columns};
    binder.step("fourier", shape.flops(), [=, &machine = binder.machine()](const Frame& frame) {
      Product product = shape;
      product.a = frame.data(x);
      product.output.data = frame.data(y);
      multiply(machine, product);
      for (int64_t row = 0; row < shape.rows; ++row) {
        basis->restore_lost_bins(frame.data(x) + row * frame_size, frame.data(y) + row * columns);
      }
    });
  };
}

const Family kFourier{{"DFT", claim_fourier, compile_fourier}};

}  // namespace
}  // namespace tenon::cpu
