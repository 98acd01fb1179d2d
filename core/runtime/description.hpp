// What a runtime has found, for people and tools to read.
#pragma once

#include <string>

namespace tenon {

class Runtime;

/// The JSON of tenon_runtime_describe. It starts every backend that is not disabled.
std::string describe_runtime(Runtime& runtime);

}  // namespace tenon
