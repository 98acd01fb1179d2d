#pragma once

#include <string>
#include <vector>

#include "tools/cli/inputs.hpp"

namespace tenon::cli {

/// Fills the empty places in `inputs`, the same way on every call. Placeholders take their sizes
/// from `dims` (each NAME=N) and from the inputs that are there; any other is 1.
void generate_inputs(const Model& model, const std::vector<std::string>& dims, Inputs& inputs);

/// The files that were named, with the rest generated; or a test directory's first data set.
Inputs example_inputs(const Runtime& runtime, const Model& model, const Arguments& arguments);

}  // namespace tenon::cli
