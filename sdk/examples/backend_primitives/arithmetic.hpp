// The primitives that compute. They are written to be read, not to be fast.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "walk.hpp"

namespace primitives {

inline Kernel unary(float (*function)(float)) {
  return [function](const Call& call) {
    const std::span x = call.input(0).elements<float>();
    std::transform(x.begin(), x.end(), call.output().elements<float>().begin(), function);
  };
}

template <class T, class Function>
Kernel binary(Function function) {
  return [function](const Call& call) {
    const std::span left = call.input(0).elements<T>();
    const std::span right = call.input(1).elements<T>();
    const std::span result = call.output().elements<std::invoke_result_t<Function, T, T>>();
    walk<2>(call.output().dims(), {broadcast_strides(call, 0), broadcast_strides(call, 1)},
            [&](int64_t position, const auto& offsets) {
              result[position] = function(left[offsets[0]], right[offsets[1]]);
            });
  };
}

/// Unlike std::max, it passes on a NaN from either side.
inline float larger(float left, float right) {
  return left > right || std::isnan(left) ? left : right;
}

inline float smaller(float left, float right) {
  return -larger(-left, -right);
}

template <class From, class To>
void cast(const Call& call) {
  const std::span x = call.input(0).elements<From>();
  std::transform(x.begin(), x.end(), call.output().elements<To>().begin(),
                 [](From value) { return static_cast<To>(value); });
}

inline void range(const Call& call) {
  const std::span y = call.output().elements<int64_t>();
  for (int64_t index = 0; index < std::ssize(y); ++index) {
    y[index] = call.input(0).elements<int64_t>()[0] + index * call.input(2).elements<int64_t>()[0];
  }
}

inline Kernel reduction(float identity, float (*combine)(float, float)) {
  return [identity, combine](const Call& call) {
    const TensorView x = call.input(0);
    const Dims axes = call.has_input(1) ? integers_of(call.input(1)) : Dims();
    Dims kept(x.dims().begin(), x.dims().end());
    for (const int64_t axis : axes) {
      kept[from_start(axis, x.rank())] = 1;
    }
    if (axes.empty() && call.node().integer("noop_with_empty_axes") == 0) {
      kept.clear();
    }
    const std::span elements = x.elements<float>();
    const std::span y = call.output().elements<float>();
    std::fill(y.begin(), y.end(), identity);
    walk<1>(x.dims(), {strides_of(kept, x.rank())}, [&](int64_t position, const auto& offsets) {
      y[offsets[0]] = combine(y[offsets[0]], elements[position]);
    });
  };
}

inline void matmul(const Call& call) {
  const TensorView left = call.input(0);
  const TensorView right = call.input(1);
  const int64_t rows = left.dim(-2);
  const int64_t depth = left.dim(-1);
  const int64_t columns = right.dim(-1);
  const auto batch_of = [](const TensorView& tensor) {
    return tensor.dims().first(tensor.rank() - 2);
  };
  const Sizes batch = batch_of(call.output());
  walk<2>(batch,
          {strides_of(batch_of(left), batch.size()), strides_of(batch_of(right), batch.size())},
          [&](int64_t position, const auto& offsets) {
            const float* a = left.elements<float>().data() + offsets[0] * rows * depth;
            const float* b = right.elements<float>().data() + offsets[1] * depth * columns;
            float* c = call.output().elements<float>().data() + position * rows * columns;
            std::fill_n(c, rows * columns, 0.0F);
            for (int64_t row = 0; row < rows; ++row, c += columns) {
              for (int64_t inner = 0; inner < depth; ++inner) {
                const float factor = a[row * depth + inner];
                for (int64_t column = 0; column < columns; ++column) {
                  c[column] += factor * b[inner * columns + column];
                }
              }
            }
          });
}

/// A window that slides over the last two axes.
class Window {
 public:
  Window(const Call& call, Sizes size)
      : call_(call), size_(size), input_(call.input(0)), output_(call.output()) {}

  /// Calls `visit(tap, from, to)` with each pair of places in an input and an output plane that a
  /// tap of the window joins.
  template <class Visit>
  void slide(Visit visit) const {
    const int64_t input_width = input_.dim(3);
    const int64_t output_width = output_.dim(3);
    for (int64_t tap = 0; tap < size_[0] * size_[1]; ++tap) {
      const Axis rows = axis(0, tap / size_[1]);
      const Axis columns = axis(1, tap % size_[1]);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const int64_t from = (row * rows.stride + rows.shift) * input_width + columns.shift;
        for (int64_t column = columns.begin; column < columns.end; ++column) {
          visit(tap, from + column * columns.stride, row * output_width + column);
        }
      }
    }
  }

 private:
  /// Output positions [begin, end) read the input at `position * stride + shift`.
  struct Axis {
    int64_t stride;
    int64_t shift;
    int64_t begin;
    int64_t end;
  };

  Axis axis(int64_t index, int64_t tap) const {
    const auto setting = [&](const char* name, int64_t otherwise) {
      const Sizes values = call_.node().integers(name);
      return values.empty() ? otherwise : values[index];
    };
    const int64_t stride = setting("strides", 1);
    const int64_t shift = tap * setting("dilations", 1) - setting("pads", 0);
    const auto first_reaching = [&](int64_t place) {
      return std::clamp<int64_t>((place - shift + stride - 1) / stride, 0, output_.dim(2 + index));
    };
    return {stride, shift, first_reaching(0), first_reaching(input_.dim(2 + index))};
  }

  const Call& call_;
  Sizes size_;
  TensorView input_;
  TensorView output_;
};

inline float* plane_of(const TensorView& tensor, int64_t first, int64_t second) {
  const int64_t plane = first * tensor.dim(1) + second;
  return tensor.elements<float>().data() + plane * tensor.dim(2) * tensor.dim(3);
}

inline void convolution(const Call& call) {
  const TensorView weights = call.input(1);
  const TensorView y = call.output();
  const Window window(call, weights.dims().subspan(2));
  const int64_t group_outputs = y.dim(1) / call.node().integer("group");
  for (int64_t image = 0; image < y.dim(0); ++image) {
    for (int64_t output = 0; output < y.dim(1); ++output) {
      float* sums = plane_of(y, image, output);
      const float bias = call.has_input(2) ? call.input(2).elements<float>()[output] : 0;
      std::fill_n(sums, y.dim(2) * y.dim(3), bias);
      for (int64_t input = 0; input < weights.dim(1); ++input) {
        const float* x =
            plane_of(call.input(0), image, output / group_outputs * weights.dim(1) + input);
        const float* taps = plane_of(weights, output, input);
        window.slide(
            [=](int64_t tap, int64_t from, int64_t to) { sums[to] += taps[tap] * x[from]; });
      }
    }
  }
}

inline void max_pool(const Call& call) {
  const TensorView y = call.output();
  const Window window(call, call.node().integers("kernel_shape"));
  std::fill_n(y.elements<float>().begin(), y.size(), -std::numeric_limits<float>::infinity());
  for (int64_t plane = 0; plane < y.dim(0) * y.dim(1); ++plane) {
    const float* x = plane_of(call.input(0), 0, plane);
    float* best = plane_of(y, 0, plane);
    window.slide([=](int64_t, int64_t from, int64_t to) { best[to] = larger(best[to], x[from]); });
  }
}

}  // namespace primitives
