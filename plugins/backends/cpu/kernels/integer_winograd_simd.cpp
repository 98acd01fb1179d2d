#include "cpu/kernels/integer_winograd.hpp"

#include "cpu/kernels/integer_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/integer_winograd_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int16_t> kInt16s;
using Int16s = hn::Vec<hn::ScalableTag<int16_t>>;

// Each transform works in place, on elements that lie kStep apart.

/// The filter is doubled along each axis.
struct TileOfTwo {
  static constexpr int kTile = 2;

  template <int kStep>
  HWY_INLINE static void input(Int16s* d) {
    const Int16s d1 = d[kStep];
    const Int16s d2 = d[2 * kStep];
    d[0] = d[0] - d2;
    d[kStep] = d1 + d2;
    d[2 * kStep] = d2 - d1;
    d[3 * kStep] = d1 - d[3 * kStep];
  }

  template <int kStep>
  HWY_INLINE static void output(Int32s* m) {
    m[0] = m[0] + m[kStep] + m[2 * kStep];
    m[kStep] = m[kStep] - m[2 * kStep] - m[3 * kStep];
  }

  HWY_INLINE static Int32s unscale(Int32s sums) { return hn::ShiftRight<2>(sums); }
};

/// The filter is multiplied by 24 along each axis. Its last point gets only 12, to fit 16 bits, and
/// is doubled in the output.
struct TileOfFour {
  static constexpr int kTile = 4;

  template <int kStep>
  HWY_INLINE static void input(Int16s* d) {
    const Int16s even = d[4 * kStep] - d[2 * kStep];
    const Int16s odd = d[3 * kStep] - d[kStep];
    const Int16s far_even = d[4 * kStep] - hn::ShiftLeft<2>(d[2 * kStep]);
    const Int16s far_odd = d[3 * kStep] - hn::ShiftLeft<2>(d[kStep]);
    d[0] = hn::ShiftLeft<2>(d[0] - d[2 * kStep]) + even;
    d[5 * kStep] = d[5 * kStep] - d[3 * kStep] - hn::ShiftLeft<2>(odd);
    d[kStep] = far_even + far_odd;
    d[2 * kStep] = far_even - far_odd;
    d[3 * kStep] = even + (odd + odd);
    d[4 * kStep] = even - (odd + odd);
  }

  template <int kStep>
  HWY_INLINE static void output(Int32s* m) {
    const Int32s near_sum = m[kStep] + m[2 * kStep];
    const Int32s near_difference = m[kStep] - m[2 * kStep];
    const Int32s far_sum = m[3 * kStep] + m[4 * kStep];
    const Int32s far_difference = m[3 * kStep] - m[4 * kStep];
    m[0] = m[0] + near_sum + far_sum;
    m[kStep] = near_difference + (far_difference + far_difference);
    m[2 * kStep] = near_sum + hn::ShiftLeft<2>(far_sum);
    m[3 * kStep] =
        near_difference + hn::ShiftLeft<3>(far_difference) + (m[5 * kStep] + m[5 * kStep]);
  }

  /// 24 * 24 is 9 * 64, and 9 has an inverse modulo 2^32.
  HWY_INLINE static Int32s unscale(Int32s sums) {
    constexpr int32_t kNinth = 0x38E38E39;
    return hn::ShiftRight<6>(hn::Mul(sums, hn::Set(kInt32s, kNinth)));
  }
};

template <class Tile>
void transform_input(const uint8_t* pixels, int64_t channels, int16_t* to, int64_t point_stride) {
  constexpr int kSide = Tile::kTile + 2;
  constexpr hn::Rebind<uint8_t, hn::ScalableTag<int16_t>> kBytes;
  for (int64_t channel = 0; channel < channels; channel += HWY_LANES(int16_t)) {
    Int16s points[kSide * kSide];
    const uint8_t* pixel = pixels + channel;
#pragma GCC unroll 6
    for (int row = 0; row < kSide; ++row) {
#pragma GCC unroll 6
      for (int column = 0; column < kSide; ++column, pixel += channels) {
        points[row * kSide + column] = hn::PromoteTo(kInt16s, hn::LoadU(kBytes, pixel));
      }
      Tile::template input<1>(points + row * kSide);
    }
#pragma GCC unroll 6
    for (int column = 0; column < kSide; ++column) {
      Tile::template input<kSide>(points + column);
#pragma GCC unroll 6
      for (int point = column; point < kSide * kSide; point += kSide) {
        hn::Store(points[point], kInt16s, to + point * point_stride + channel);
      }
    }
  }
}

template <class Tile>
void transform_output(const int32_t* sums, int64_t point_stride, int64_t columns, int32_t* to,
                      int64_t line_stride) {
  constexpr int kSide = Tile::kTile + 2;
  for (int64_t channel = 0; channel < columns; channel += kLanes) {
    Int32s points[kSide * kSide];
    const int32_t* point = sums + channel;
#pragma GCC unroll 6
    for (int row = 0; row < kSide; ++row) {
#pragma GCC unroll 6
      for (int column = 0; column < kSide; ++column, point += point_stride) {
        points[row * kSide + column] = hn::Load(kInt32s, point);
      }
      Tile::template output<1>(points + row * kSide);
    }
#pragma GCC unroll 4
    for (int column = 0; column < Tile::kTile; ++column) {
      Tile::template output<kSide>(points + column);
#pragma GCC unroll 4
      for (int row = 0; row < Tile::kTile; ++row) {
        hn::Store(Tile::unscale(points[row * kSide + column]), kInt32s,
                  to + row * line_stride + column * kSumColumns + channel);
      }
    }
  }
}

constexpr std::array<IntegerTransforms, 2> kIntegerTransforms{{
    {
        .tile = 2,
        .filter = {{{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}},
        .largest_weight = INT16_MAX / (3 * 3),
        .largest_sum = INT32_MAX / 4,
        .input = transform_input<TileOfTwo>,
        .output = transform_output<TileOfTwo>,
    },
    {
        .tile = 4,
        .filter = {{{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 12}}},
        .largest_weight = INT16_MAX / (12 * 12),
        .largest_sum = INT32_MAX / 64,
        .input = transform_input<TileOfFour>,
        .output = transform_output<TileOfFour>,
    },
}};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const std::array<IntegerTransforms, 2>& integer_transforms(Isa isa) {
  return *TENON_FOR_ISA(isa, kIntegerTransforms);
}

}  // namespace tenon::cpu
#endif
