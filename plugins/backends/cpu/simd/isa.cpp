#include "cpu/simd/isa.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <string>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include "tenon/common.hpp"

namespace tenon::cpu {
namespace {

struct IsaInfo {
  std::string_view name;
  int64_t target;
};

// In the order of the enumeration, which is best first.
constexpr std::array<IsaInfo, 4> kIsaInfo{{
    {"avx512", HWY_AVX3},
    {"avx2", HWY_AVX2},
    {"neon", HWY_NEON},
    {"portable", HWY_STATIC_TARGET},
}};

}  // namespace

Isa choose_isa(std::string_view name) {
  const int64_t usable = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  for (size_t index = 0; index < kIsaInfo.size(); ++index) {
    const IsaInfo& info = kIsaInfo[index];
    if ((name == "auto" || name == info.name) && (usable & info.target) != 0) {
      return static_cast<Isa>(index);
    }
  }
  throw Error(TENON_ERROR_UNAVAILABLE,
              "cpu.isa asks for " + std::string(name) + ", which this processor lacks");
}

std::string_view isa_name(Isa isa) {
  return kIsaInfo[static_cast<size_t>(isa)].name;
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
