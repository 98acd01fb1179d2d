#include "cpu/kernels/integer_gemm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/integer_gemm_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Sums = hn::ScalableTag<int32_t>;
using Shorts = hn::ScalableTag<int16_t>;
constexpr Sums kSums;
constexpr Shorts kShorts;
constexpr hn::Rebind<int8_t, Shorts> kBytes;

constexpr int64_t kGroup = HWY_LANES(int16_t) / kLanes;
constexpr int64_t kTileRows = HWY_TARGET == HWY_AVX3 ? 6 : 4;
constexpr int64_t kTileVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
constexpr int64_t kPanelColumns = kTileVectors * kLanes;

int32_t centre(const uint8_t* HWY_RESTRICT from, int64_t count, uint8_t flip, int32_t zero_point,
               int16_t* HWY_RESTRICT to) {
  uint32_t sum = 0;
  for (int64_t index = 0; index < count; ++index) {
    to[index] = static_cast<int16_t>((from[index] ^ flip) - zero_point);
    sum += to[index];
  }
  return static_cast<int32_t>(sum);
}

/// The running sums of one vector of columns.
class PairSums {
 public:
  HWY_INLINE void add(hn::Vec<Shorts> a, hn::Vec<Shorts> b) {
    auto second = second_;
    auto first = hn::ReorderWidenMulAccumulate(kSums, a, b, first_, second);
#if HWY_COMPILER_GCC_ACTUAL && (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2)
    // Left alone, GCC does all of a step's multiplications before any addition, and spills.
    asm("" : "+v"(first.raw));
#endif
    first_ = first;
    second_ = second;
  }

  HWY_INLINE hn::Vec<Sums> total() const { return hn::RearrangeToOddPlusEven(first_, second_); }

  HWY_INLINE void clear() { first_ = second_ = hn::Zero(kSums); }

 private:
  hn::Vec<Sums> first_;
  hn::Vec<Sums> second_;  // only NEON uses it
};

template <int64_t kRows>
void multiply_tile(const IntegerBlock& block, int64_t first_row) {
  PairSums sums[kRows * kTileVectors];
  HWY_UNROLL(24)
  for (int64_t index = 0; index < kRows * kTileVectors; ++index) {
    sums[index].clear();
  }
  const int64_t depth = block.depth;
  const int16_t* a = block.a + first_row * depth;
  for (int64_t step = 0; step < depth; step += kGroup) {
    hn::Vec<Shorts> b[kTileVectors];
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < kTileVectors; ++vector) {
      const int8_t* bytes = block.panel + step * kPanelColumns + vector * kLanes * kGroup;
      b[vector] = hn::PromoteTo(kShorts, hn::LoadU(kBytes, bytes));
    }
    HWY_UNROLL(6)
    for (int64_t row = 0; row < kRows; ++row) {
      int32_t group = 0;
      std::memcpy(&group, a + row * depth + step, kGroup * sizeof(int16_t));
      const auto repeated = hn::BitCast(kShorts, hn::Set(kSums, group));
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < kTileVectors; ++vector) {
        sums[row * kTileVectors + vector].add(repeated, b[vector]);
      }
    }
  }

  HWY_UNROLL(6)
  for (int64_t row = 0; row < kRows; ++row) {
    const auto a_sum = hn::Set(kSums, block.a_sums[first_row + row]);
    int32_t* c = block.c + (first_row + row) * block.c_stride;
    int32_t partial[kPanelColumns];
    int32_t* to = block.columns == kPanelColumns ? c : partial;
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < kTileVectors; ++vector) {
      const auto excess = hn::Mul(a_sum, hn::LoadU(kSums, block.zero_points + vector * kLanes));
      hn::StoreU(hn::Sub(sums[row * kTileVectors + vector].total(), excess), kSums,
                 to + vector * kLanes);
    }
    if (to == partial) {
      std::memcpy(c, partial, block.columns * sizeof(int32_t));
    }
  }
}

void multiply_integers(const IntegerBlock& block) {
  int64_t row = 0;
  for (; row + kTileRows <= block.rows; row += kTileRows) {
    multiply_tile<kTileRows>(block, row);
  }
  for (; row < block.rows; ++row) {
    multiply_tile<1>(block, row);
  }
}

constexpr IntegerGemm kIntegerGemm{kPanelColumns, kGroup, kTileRows, centre, multiply_integers};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const IntegerGemm& integer_gemm(Isa isa) {
  return *TENON_FOR_ISA(isa, kIntegerGemm);
}

}  // namespace tenon::cpu
#endif
