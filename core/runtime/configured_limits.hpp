// From the keys of [limits] to the limits that the core enforces.
#pragma once

#include "core/base/limits.hpp"

namespace tenon {

class Config;
class Runtime;

/// The value of a key, with kNoLimit in place of 0.
uint64_t configured_limit(const Config& config, std::string_view key);
/// With the runtime's memory budget.
Limits configured_limits(const Runtime& runtime, const Config& config);

}  // namespace tenon
