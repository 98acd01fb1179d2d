// What a runtime has found, for people and tools to read.
#pragma once

#include <string>

namespace tenon {

class Runtime;

/// The JSON of tenon_runtime_describe. It starts every backend but those that are disabled, and
/// those of negative priority that runtime.backends does not name.
std::string describe_runtime(Runtime& runtime);

}  // namespace tenon
