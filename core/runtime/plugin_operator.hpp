// An operator that a plugin defines, as the core sees any other.
#pragma once

#include <string>

#include "core/graph/operator.hpp"
#include "tenon/plugin.h"

namespace tenon {

Operator operator_from_plugin(const std::string& name, const tenon_operator& table);

}  // namespace tenon
