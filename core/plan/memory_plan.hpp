// Fixes, once per model, how long each register lives and which ones share a buffer.
#pragma once

#include "core/plan/plan.hpp"

namespace tenon {

/// Sets each step's `releases`, and gives a slot to every register that a step allocates. Slot
/// sizes are expressions, so a new shape changes no decision.
void plan_memory(Plan& plan);

}  // namespace tenon
