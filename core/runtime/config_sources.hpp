// Where settings come from: INI and JSON files, the environment, and the application.
#pragma once

#include <vector>

#include "core/runtime/options.hpp"

namespace tenon {

/// Every setting that applies to a new runtime; later ones win. Throws for a file that cannot be
/// read or parsed, but judges no key or value.
std::vector<Setting> gather_settings(const Options& options);

}  // namespace tenon
