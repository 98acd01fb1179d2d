// Follows the symbolic elements of small integer tensors, so that shape arithmetic folds away.
#pragma once

#include <optional>
#include <span>

#include "ops/basic/elementwise.hpp"
#include "ops/support/rules.hpp"

namespace tenon {

/// An element, or nothing if it depends on more than is known of the symbols.
using Tracked = std::optional<Dim>;

/// Sets the first output's elements, unless they might wrap around in its type.
void set_tracked(Inference& node, std::vector<Dim> elements);

/// An `elements` rule. `function` is given one element of each input, after broadcasting.
Rule track_elementwise(std::function<Tracked(const Inference&, std::span<const Dim>)> function);
/// Likewise, combining two inputs, or more from left to right.
Rule track_binary(Tracked (*function)(const Dim&, const Dim&));

/// An `elements` rule for an operator that only moves the elements of its first `data_inputs`
/// inputs. It runs the kernel on tensors of int64 that number those elements.
Rule track_movement(Kernel kernel, size_t data_inputs = 1);

}  // namespace tenon
