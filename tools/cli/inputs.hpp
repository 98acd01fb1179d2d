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
/// Warns of picture options when no picture is read or written.
Inputs read_inputs(const Runtime& runtime, const Model& model, const InputArguments& arguments,
                   bool writes_pictures = false);
/// Refuses inputs with an empty place.
void set_inputs(Session& session, const Inputs& inputs);

}  // namespace tenon::cli
