#include "cpu/kernels/winograd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// The transforms along one axis, which interpolate at 0, 1, -1 and infinity, and for the larger
// tile at 2 and -2 as well.

HWY_INLINE void weights_to_points(const Vector (&g)[3], Vector (&to)[4]) {
  to[0] = g[0];
  to[1] = (g[0] + g[2] + g[1]) * splat(0.5F);
  to[2] = (g[0] + g[2] - g[1]) * splat(0.5F);
  to[3] = g[2];
}

HWY_INLINE void inputs_to_points(const Vector (&d)[4], Vector (&to)[4]) {
  to[0] = d[0] - d[2];
  to[1] = d[1] + d[2];
  to[2] = d[2] - d[1];
  to[3] = d[1] - d[3];
}

HWY_INLINE void points_to_outputs(const Vector (&m)[4], Vector (&to)[2]) {
  to[0] = m[0] + m[1] + m[2];
  to[1] = m[1] - m[2] - m[3];
}

HWY_INLINE void weights_to_points(const Vector (&g)[3], Vector (&to)[6]) {
  const Vector even = hn::MulAdd(g[2], splat(4), g[0]);
  to[0] = g[0] * splat(0.25F);
  to[1] = (g[0] + g[2] + g[1]) * splat(-1.0F / 6);
  to[2] = (g[0] + g[2] - g[1]) * splat(-1.0F / 6);
  to[3] = hn::MulAdd(g[1], splat(2), even) * splat(1.0F / 24);
  to[4] = hn::NegMulAdd(g[1], splat(2), even) * splat(1.0F / 24);
  to[5] = g[2];
}

HWY_INLINE void inputs_to_points(const Vector (&d)[6], Vector (&to)[6]) {
  const Vector even_at_one = hn::NegMulAdd(d[2], splat(4), d[4]);
  const Vector odd_at_one = hn::NegMulAdd(d[1], splat(4), d[3]);
  const Vector even_at_two = d[4] - d[2];
  const Vector odd_at_two = d[3] - d[1];
  to[0] = hn::MulAdd(d[0] - d[2], splat(4), even_at_two);
  to[1] = even_at_one + odd_at_one;
  to[2] = even_at_one - odd_at_one;
  to[3] = hn::MulAdd(odd_at_two, splat(2), even_at_two);
  to[4] = hn::NegMulAdd(odd_at_two, splat(2), even_at_two);
  to[5] = hn::NegMulAdd(odd_at_two, splat(4), d[5] - d[3]);
}

HWY_INLINE void points_to_outputs(const Vector (&m)[6], Vector (&to)[4]) {
  const Vector even_at_one = m[1] + m[2];
  const Vector odd_at_one = m[1] - m[2];
  const Vector even_at_two = m[3] + m[4];
  const Vector odd_at_two = m[3] - m[4];
  to[0] = m[0] + even_at_one + even_at_two;
  to[1] = hn::MulAdd(odd_at_two, splat(2), odd_at_one);
  to[2] = hn::MulAdd(even_at_two, splat(4), even_at_one);
  to[3] = hn::MulAdd(odd_at_two, splat(8), odd_at_one) + m[5];
}

/// Applies a transform along both axes, from `read(row, column)` to `write(row, column, value)`.
template <int kFrom, int kTo, void (*kTransform)(const Vector (&)[kFrom], Vector (&)[kTo]),
          class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Vector half_done[kFrom][kTo];
#pragma GCC unroll 6
  for (int row = 0; row < kFrom; ++row) {
    Vector line[kFrom];
#pragma GCC unroll 6
    for (int column = 0; column < kFrom; ++column) {
      line[column] = read(row, column);
    }
    kTransform(line, half_done[row]);
  }
#pragma GCC unroll 6
  for (int column = 0; column < kTo; ++column) {
    Vector line[kFrom];
    for (int row = 0; row < kFrom; ++row) {
      line[row] = half_done[row][column];
    }
    Vector done[kTo];
    kTransform(line, done);
#pragma GCC unroll 6
    for (int row = 0; row < kTo; ++row) {
      write(row, column, done[row]);
    }
  }
}

template <int kSide>
void transform_weights(const float* taps, int64_t count, float* points, int64_t point_stride) {
  for (int64_t index = 0; index < count; index += kLanes) {
    transform_square<3, kSide, weights_to_points>(
        [&](int row, int column)
            TENON_INLINE_LAMBDA { return load(taps + (row * 3 + column) * count + index); },
        [&](int row, int column, Vector value) TENON_INLINE_LAMBDA {
          store(value, points + (column * kSide + row) * point_stride + index);
        });
  }
}

template <int kSide>
void transform_input(const float* image, const Patch& patch, float* points, int64_t point_stride) {
  const auto [top, left, height, width, pixel_stride, channels] = patch;
  const int64_t row_stride = width * pixel_stride;
  bool has_row[kSide];
  bool has_column[kSide];
  for (int index = 0; index < kSide; ++index) {
    has_row[index] = top + index >= 0 && top + index < height;
    has_column[index] = left + index >= 0 && left + index < width;
  }
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const int64_t lanes = HWY_MIN(channels - channel, kLanes);
    const float* corner = image + top * row_stride + left * pixel_stride + channel;
    float* point = points + channel;
    transform_square<kSide, kSide, inputs_to_points>(
        [&, step = pixel_stride](int row, int column) TENON_INLINE_LAMBDA {
          const bool is_inside = has_row[row] && has_column[column];
          return HWY_LIKELY(is_inside)
                     ? load_first(corner + row * row_stride + column * step, lanes)
                     : splat(0);
        },
        [&](int /*row*/, int /*column*/, Vector value) TENON_INLINE_LAMBDA {
          store(value, point);
          point += point_stride;
        });
  }
}

template <int kSide>
void transform_output(const float* points, int64_t point_stride, const Patch& patch,
                      const Destination& image) {
  const int64_t rows = patch.height - patch.top;
  const int64_t columns = patch.width - patch.left;
  const int64_t pixel_stride = patch.pixel_stride;
  const int64_t row_stride = patch.width * pixel_stride;
  const Vector low = splat(image.activation.low());
  const Vector high = splat(image.activation.high());
  for (int64_t channel = 0; channel < patch.channels; channel += kLanes) {
    const int64_t lanes = HWY_MIN(patch.channels - channel, kLanes);
    const Destination corner =
        image.moved(patch.top * row_stride + patch.left * pixel_stride, channel);
    const Vector scale = corner.scale != nullptr ? load_first(corner.scale, lanes) : splat(1);
    const Vector bias = corner.bias != nullptr ? load_first(corner.bias, lanes) : splat(0);
    const float* point = points + channel;
    // The points are stored column by column, so this square is the transpose of the image's.
    transform_square<kSide, kSide - 2, points_to_outputs>(
        [&](int /*column*/, int /*row*/) TENON_INLINE_LAMBDA {
          const Vector value = load(point);
          point += point_stride;
          return value;
        },
        [&](int column, int row, Vector value) TENON_INLINE_LAMBDA {
          if (row < rows && column < columns) {
            const int64_t offset = row * row_stride + column * pixel_stride;
            value = hn::MulAdd(value, scale, bias);
            if (corner.addend != nullptr) {
              value += load_first(corner.addend + offset, lanes);
            }
            store_up_to(clamp(value, low, high), corner.data + offset, lanes);
          }
        });
  }
}

template <int kSide>
constexpr WinogradKernels kWinogradKernels{transform_weights<kSide>, transform_input<kSide>,
                                           transform_output<kSide>};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const WinogradKernels& winograd_kernels(Isa isa, int tile) {
  return tile == 2 ? *TENON_FOR_ISA(isa, kWinogradKernels<4>)
                   : *TENON_FOR_ISA(isa, kWinogradKernels<6>);
}

}  // namespace tenon::cpu
#endif
