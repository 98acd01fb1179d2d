// A model's inputs, from the files that --input names.
#pragma once

#include <optional>
#include <vector>

#include "tenon/tenon.hpp"
#include "tools/cli/arguments.hpp"

namespace tenon::cli {

/// One place for each input of a model.
using Inputs = std::vector<std::optional<Value>>;

/// An optional input that no file is given for holds nothing; any other one is left empty.
Inputs read_inputs(const Runtime& runtime, const Model& model, const InputArguments& arguments);
/// Refuses inputs with an empty place.
void set_inputs(Session& session, const Inputs& inputs);

}  // namespace tenon::cli
