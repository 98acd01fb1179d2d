#pragma once

#include "tenon/tenon.hpp"
#include "tools/cli/json.hpp"

namespace tenon::cli {

/// Prints a model's plan as a Graphviz graph, with a colour for each backend.
void print_dot(const Model& model, const Json& plan);

}  // namespace tenon::cli
