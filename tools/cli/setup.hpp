// From the options of every command to a runtime.
#pragma once

#include <string>

#include "tenon/tenon.hpp"
#include "tools/cli/arguments.hpp"

namespace tenon::cli {

inline constexpr const char* kPackageFile = "graph.json";

Options runtime_options(const CommonArguments& common);
Runtime create_runtime(const CommonArguments& common);

/// "float32[batch, 3, 224, 224]"
std::string type_text(const Port& port);

}  // namespace tenon::cli
