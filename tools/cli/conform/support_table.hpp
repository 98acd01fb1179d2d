#pragma once

#include <vector>

#include "tools/cli/conform/runner.hpp"

namespace tenon::cli {

/// For each backend, a Markdown table of the operators and types that it takes.
void print_support_tables(const std::vector<Outcome>& outcomes);

}  // namespace tenon::cli
