// Holds a new node against its operator's signature.
#pragma once

#include "core/graph/operator.hpp"

namespace tenon {

/// Checks arity and attributes, and adds the attributes that have defaults.
void check_and_complete(Node& node);

/// Whether its shape rule fails. Inference lets such a node stay in a body, which may never run, so
/// nothing may be assumed of its attributes and inputs.
bool breaks_its_rule(const Node& node);

}  // namespace tenon
