// The instruction sets that kernels are compiled for, and what the processor offers.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::cpu {

enum class Isa { kAvx512, kAvx2, kNeon, kPortable };

/// "auto" gives the best one. Throws if the processor lacks the one named.
Isa choose_isa(std::string_view name);
std::string_view isa_name(Isa isa);

/// The size of one core's cache, or a common one where the system does not say.
int64_t level2_cache_bytes();

}  // namespace tenon::cpu
