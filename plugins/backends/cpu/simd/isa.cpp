#include "cpu/simd/isa.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <string>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#if HWY_ARCH_X86_64
#include <cpuid.h>
#endif
#if HWY_ARCH_X86_64 && defined(__linux__)
#include <sys/syscall.h>
#endif

#include "tenon/common.hpp"

namespace tenon::cpu {
namespace {

struct Candidate {
  IsaLevel level;
  int64_t target;
};

// Best first. "auto" never gets past "portable".
constexpr std::array<Candidate, 9> kCandidates{{
    {{"amx", Isa::kAvx512, {true, true, true}}, HWY_AVX3},
    {{"avx512_bf16", Isa::kAvx512, {true, true}}, HWY_AVX3},
    {{"avx512_vnni", Isa::kAvx512, {true}}, HWY_AVX3},
    {{"avx512", Isa::kAvx512, {}}, HWY_AVX3},
    {{"avx2", Isa::kAvx2, {}}, HWY_AVX2},
    {{"neon", Isa::kNeon, {}}, HWY_NEON},
    {{"portable", Isa::kPortable, {}}, HWY_STATIC_TARGET},
    {{"amx_emulated", Isa::kAvx512, {true, true, true, true}}, HWY_AVX3},
    {{"avx512_bf16_emulated", Isa::kAvx512, {true, true, false, true}}, HWY_AVX3},
}};

#if HWY_ARCH_X86_64
/// Linux saves the tile registers only for a process that has asked. Elsewhere they stay unused.
bool may_use_tiles() {
#ifdef __linux__
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

/// Not Highway's own test: its library spends 3 ms calibrating a timer when it is loaded.
int64_t supported_targets() {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return (avx2 ? HWY_AVX2 : 0) | (avx512 ? HWY_AVX3 : 0);
}

bool processor_has(const Extensions& wanted) {
  struct Leaf {
    unsigned a = 0, b = 0, c = 0, d = 0;
  } first, second;
  __get_cpuid_count(7, 0, &first.a, &first.b, &first.c, &first.d);
  __get_cpuid_count(7, 1, &second.a, &second.b, &second.c, &second.d);
  const auto has = [](unsigned bits, int bit) { return (bits >> bit & 1) != 0; };
  const bool vnni = has(first.c, 11);
  const bool bf16 = has(second.a, 5);
  const bool amx = has(first.d, 22) && has(first.d, 24) && has(first.d, 25);
  return (vnni || !wanted.vnni) && (bf16 || !wanted.bf16) &&
         (!wanted.amx || (amx && may_use_tiles()));
}
#else
int64_t supported_targets() {
  return hwy::SupportedTargets();
}

bool processor_has(const Extensions& wanted) {
  return !wanted.vnni;
}
#endif

}  // namespace

const char* const kIsaChoices =
    "auto|amx|avx512_bf16|avx512_vnni|avx512|avx2|neon|portable|amx_emulated|avx512_bf16_emulated";

IsaLevel choose_isa(std::string_view name) {
  const int64_t usable = (supported_targets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  for (const auto& [level, target] : kCandidates) {
    if ((name == "auto" || name == level.name) && (usable & target) != 0 &&
        (level.extensions.emulated || processor_has(level.extensions))) {
      return level;
    }
  }
  throw Error(TENON_ERROR_UNAVAILABLE,
              "cpu.isa asks for " + std::string(name) + ", which this processor lacks");
}

int64_t level2_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
    return std::clamp<int64_t>(bytes, 256 << 10, 2 << 20);
  }
#endif
  return 512 << 10;
}

}  // namespace tenon::cpu
