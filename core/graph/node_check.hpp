// Holds a new node against its operator's signature.
#pragma once

#include "core/graph/operator.hpp"

namespace tenon {

/// Checks arity and attributes, and adds the attributes that have defaults.
void check_and_complete(Node& node);

}  // namespace tenon
