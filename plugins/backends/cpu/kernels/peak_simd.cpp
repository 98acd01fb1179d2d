#include <algorithm>
#include <chrono>

#include "cpu/kernels/peak.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/peak_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// Does about `flops` operations, in enough independent chains to keep every unit busy.
float multiply_and_add(int64_t flops, float factor) {
  constexpr int kChains = kRegisters * 3 / 4;
  Vector sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) {
    sums[chain] = splat(chain);
  }
  for (; flops > 0; flops -= 2 * kChains * kLanes) {
#pragma GCC unroll 24
    for (Vector& sum : sums) {
      sum = hn::MulAdd(sum, splat(factor), splat(1));
    }
  }
  Vector total = splat(0);
  for (const Vector& sum : sums) {
    total += sum;
  }
  return sum_of_lanes(total);
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

double measure_peak_gflops(const Machine& machine) {
  using Clock = std::chrono::steady_clock;
  constexpr int64_t kPieceFlops = 20'000'000;
  const auto kernel = TENON_FOR_ISA(machine.isa, multiply_and_add);
  const int64_t pieces = 8 * machine.pool.size();
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(50);
  std::chrono::duration<double, std::nano> best = Clock::duration::max();
  do {
    const Clock::time_point start = Clock::now();
    machine.pool.parallel(pieces, kPieceFlops / 32, [&](int64_t begin, int64_t end, int) {
      [[maybe_unused]] const volatile float kept = kernel((end - begin) * kPieceFlops, 0.5F);
    });
    best = std::min<decltype(best)>(best, Clock::now() - start);
  } while (Clock::now() < deadline);
  return static_cast<double>(pieces * kPieceFlops) / best.count();
}

}  // namespace tenon::cpu
#endif
