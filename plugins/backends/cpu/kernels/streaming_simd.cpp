#include "cpu/kernels/streaming.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/streaming_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
constexpr int kLineVectors = HWY_MIN(16 / kLanes, kPanelVectors);  // in a cache line

constexpr int64_t kStreams = 16;
constexpr int64_t kStreamRowsAhead = 128 / kPanelWidth;

template <int kRows>
void stream_panel(const float* const* a, const float* panel, int64_t depth, float* to) {
  Vector sums[kRows][kPanelVectors];
  for (auto& row : sums) {
    for (Vector& sum : row) {
      sum = splat(0);
    }
  }
  // An odd length keeps the streams from competing for the same sets of the caches.
  const int64_t length = (depth + kStreams - 1) / kStreams | 1;
  for (int64_t first = 0; first < length; ++first) {
    const bool is_near_end = first + kStreamRowsAhead >= length;
    const int64_t ahead = (kStreamRowsAhead + (is_near_end ? depth - length : 0)) * kPanelWidth;
#pragma GCC unroll 4
    for (int line = 0; line < kPanelVectors; line += kLineVectors) {
      for (int64_t index = first; index < depth; index += length) {
        const float* b = panel + index * kPanelWidth;
        prefetch(b + ahead + line * kLanes);
#pragma GCC unroll 4
        for (int vector = line; vector < line + kLineVectors; ++vector) {
          const Vector weights = load(b + vector * kLanes);
#pragma GCC unroll 6
          for (int row = 0; row < kRows; ++row) {
            sums[row][vector] = hn::MulAdd(splat(a[row][index]), weights, sums[row][vector]);
          }
        }
      }
    }
  }
  for (int row = 0; row < kRows; ++row) {
    for (int vector = 0; vector < kPanelVectors; ++vector) {
      store(sums[row][vector], to + row * kPanelWidth + vector * kLanes);
    }
  }
}

constexpr StreamPanel kStreamingKernels[kMaxStreamingRows] = {
    stream_panel<1>, stream_panel<2>, stream_panel<3>,
    stream_panel<4>, stream_panel<5>, stream_panel<6>,
};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

StreamPanel streaming_kernel(Isa isa, int64_t rows) {
  return (*TENON_FOR_ISA(isa, kStreamingKernels))[rows - 1];
}

}  // namespace tenon::cpu
#endif
