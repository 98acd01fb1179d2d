#include "cpu/kernels/interpolate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/interpolate_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

void interpolate(const float* from, const int64_t* picks, const float* weights, int64_t count,
                 int64_t width, float* to) {
  for (int64_t slice = 0; slice < count; ++slice, to += width) {
    const float* first = from + picks[slice] * width;
    const float* second = first + width;
    const float weight = weights[slice];
    if (width == 1) {
      *to = weight == 0 ? *first : *first * (1 - weight) + *second * weight;
    } else if (weight == 0) {
      std::memcpy(to, first, width * sizeof(float));
    } else {
      for_each_vector(width, [=](int64_t at, auto lanes) HWY_ATTR {
        const Vector share = lanes.load(first + at) * splat(1 - weight);
        lanes.store(hn::MulAdd(lanes.load(second + at), splat(weight), share), to + at);
      });
    }
  }
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

Interpolate interpolate_kernel(Isa isa) {
  return TENON_FOR_ISA(isa, interpolate);
}

}  // namespace tenon::cpu
#endif
