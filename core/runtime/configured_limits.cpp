#include "core/runtime/configured_limits.hpp"

#include "core/base/error.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/runtime.hpp"

namespace tenon {

uint64_t configured_limit(const Config& config, std::string_view key) {
  const int64_t value = config.count(key);
  return value > 0 ? value : kNoLimit;
}

Limits configured_limits(const Runtime& runtime, const Config& config) {
  // Subgraphs are walked by recursion, so the stack sets a limit that no key can lift.
  constexpr uint64_t kDeepestAllowed = 256;
  const uint64_t nesting = configured_limit(config, "limits.nesting");
  if (nesting > kDeepestAllowed) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{}limits.nesting: expected 1 to {}, got {}",
         config.origin("limits.nesting"), kDeepestAllowed, config.count("limits.nesting"));
  }
  return {
      .rank = configured_limit(config, "limits.rank"),
      .nodes = configured_limit(config, "limits.nodes"),
      .nesting = nesting,
      .tensor_bytes = configured_limit(config, "limits.tensor_bytes"),
      .inflated_bytes = configured_limit(config, "limits.inflated_bytes"),
      .memory = runtime.context()->memory_budget(),
  };
}

}  // namespace tenon
