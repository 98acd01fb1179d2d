// Small questions that patterns ask of a graph. A null value matches nothing.
#pragma once

#include <optional>
#include <string_view>

#include "core/graph/graph.hpp"

namespace tenon {

/// The node that makes `value`, if just one node reads it and it is no output: only then may a
/// pattern fuse it away.
const Node* inner_node(const Value* value);
/// Likewise, if it is this operator.
const Node* inner_node(const Value* value, std::string_view op);

/// The number in a constant of one element.
std::optional<double> single_number(const Value* value);
/// Likewise, if broadcasting it against `other` adds no axis.
std::optional<double> number_beside(const Value* value, const Value* other);

/// A tensor and a number that a binary node combines.
struct WithNumber {
  Value* tensor;
  double number;
};

/// The number is the second input or, for Add and Mul, either.
std::optional<WithNumber> split_number(const Node& node);
/// For a Mul or a Div of floats by a number: the tensor, and what it is multiplied by.
std::optional<WithNumber> as_scaling(const Node& node);

/// Whether `found` is `exact`, but for the rounding of constants in that type.
bool is_about(double found, double exact, DType dtype);
/// Floats that the fused operators take, and whose constants fit a float attribute.
bool is_fusable_float(DType dtype);

/// Empty when it is not known.
std::optional<Dim> last_size(const Value* value);
/// Whether a Softmax, or one of its kin, works along the last axis.
bool is_along_last_axis(const Node& node);

}  // namespace tenon
