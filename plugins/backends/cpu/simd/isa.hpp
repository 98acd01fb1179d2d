// The instruction sets that kernels are compiled for, and what the processor offers.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::cpu {

enum class Isa { kAvx512, kAvx2, kNeon, kPortable };

/// Instructions beyond those of kAvx512. Each implies the ones before it.
struct Extensions {
  bool vnni = false;
  bool bf16 = false;
  bool amx = false;
  /// Plain code stands in for them, slowly, so that their kernels can be tested without them.
  bool emulated = false;
};

struct IsaLevel {
  std::string_view name;
  Isa isa;
  Extensions extensions;
};

/// The values of the option, as "a|b".
extern const char* const kIsaChoices;

/// "auto" gives the best one. Throws if the processor lacks the one named.
IsaLevel choose_isa(std::string_view name);

/// The size of one core's cache, or a common one where the system does not say.
int64_t level2_cache_bytes();

}  // namespace tenon::cpu
