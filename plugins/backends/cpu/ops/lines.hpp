// Sees a tensor as lines along some of its axes, in the layout that it has where that is possible.
#pragma once

#include <bitset>

#include "cpu/engine/binder.hpp"
#include "cpu/kernels/reduce.hpp"

namespace tenon::cpu {

using AxisSet = std::bitset<kMaxRank>;

/// The core has checked that the axis exists.
inline int axis_index(int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// Element `at` of line (o, i) lies at (o * length + at) * inner + i.
struct LineLayout {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  /// Of a tensor that is dense in `order`, in which `axes` are neighbours.
  static LineLayout of(const Dims& dims, const Order& order, AxisSet axes);

  int64_t line_count() const { return outer * inner; }
  int64_t line_start(int64_t line) const { return line / inner * length * inner + line % inner; }

  /// Calls `body(lines, first_line)` on groups that suit the line kernels, on all threads. `cost`
  /// is that of one element.
  template <class Body>
  void parallel(const Frame& frame, const float* from, int64_t cost, const Body& body) const {
    if (inner == 1) {
      frame.parallel(outer, length * cost, [&](int64_t begin, int64_t end, int) {
        body(Lines{from + begin * length, end - begin, length}, begin);
      });
      return;
    }
    const int64_t width = std::min(inner, Lines::kWidest);
    const int64_t strips = ceil_div(inner, width);
    frame.parallel(outer * strips, width * length * cost, [&](int64_t begin, int64_t end, int) {
      for (int64_t strip = begin; strip < end; ++strip) {
        const int64_t column = strip % strips * width;
        const int64_t line = strip / strips * inner + column;
        body(Lines{from + line_start(line), std::min(width, inner - column), length, inner}, line);
      }
    });
  }

  /// For a result whose lines have `count` elements: calls `body(o, first, run)` on runs of
  /// positions along them, on all threads.
  template <class Body>
  void parallel_slices(const Frame& frame, int64_t count, const Body& body) const {
    frame.parallel(outer * count, 2 * inner, [&](int64_t begin, int64_t end, int) {
      while (begin < end) {
        const int64_t first = begin % count;
        const int64_t run = std::min(count - first, end - begin);
        body(begin / count, first, run);
        begin += run;
      }
    });
  }
};

/// An input that is dense, in an order that makes lines of the chosen axes.
struct LinedInput {
  Tensor tensor;
  Order order;
  LineLayout layout;

  LinedInput(Binder& binder, Operand operand, AxisSet axes);
  LinedInput(Binder& binder, Operand operand, int64_t axis)
      : LinedInput(binder, operand, AxisSet().set(axis_index(axis, binder.dims(operand).size()))) {}
};

/// Places an output that has an element for each line, with or without the axes of size 1 that the
/// lines leave. The elements are in the order of the lines.
Tensor output_per_line(Binder& binder, Operand output, const LinedInput& input, AxisSet axes);

}  // namespace tenon::cpu
