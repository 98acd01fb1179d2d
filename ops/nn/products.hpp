// What the variants of Conv and MatMul share with the plain operators.
#pragma once

#include <optional>

#include "core/graph/operator.hpp"

namespace tenon {

std::vector<AttributeSpec> convolution_attributes();
/// Checks the weights against input 0. Empty if neither has a known rank.
std::optional<Shape> convolution_shape(const Inference& node, size_t weights);

/// NumPy's rule: a list is taken as a row on the left and as a column on the right.
Shape matmul_shape(const Inference& node, size_t left, size_t right);

}  // namespace tenon
