// Pieces of rules, kernels and decompositions that several files of this folder use.
#pragma once

#include <optional>

#include "ops/support/building.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/rules.hpp"
#include "ops/support/wide.hpp"

namespace tenon {

/// The input's shape, which must have this rank; unknown sizes if its rank is not known.
Shape shape_of_rank(const Inference& node, size_t input, int64_t rank);
/// Passes over an input that is left out or has no known rank.
void require_shape(const Inference& node, size_t input, const Shape& shape, const char* what);
/// A shape rule: the output has the input's shape, which must have the axis that `axis` names.
void same_shape_with_axis(Inference& node);
/// The exact quotient. Throws, naming `what`, if there is known to be a remainder.
Dim divide_evenly(const Dim& size, const Dim& parts, const char* what);
/// The one element of a shape operand, or an unknown size. Throws if it is below `least`.
Dim size_operand(const Inference& node, size_t input, int64_t least, const char* what);
/// An integer attribute, which must be in [1, 2^31).
int64_t positive_attribute(const Attributes& attributes, std::string_view name);

/// The sizes after the batch and the channels.
std::span<const Dim> spatial(const Shape& shape);
std::span<const int64_t> spatial(const Tensor& tensor);
Shape joined(Shape first, std::span<const Dim> rest);

/// Whether a scale or zero point is known to be one value for the whole tensor.
bool is_per_tensor(const Shape& parameter);

struct IntegerRange {
  double lowest;
  double highest;
};
IntegerRange range_of_integers(DType dtype);
/// Like narrow(), but an integer type gets the nearest value that it holds.
void store_rounded(std::vector<double> values, const Tensor& to);
/// The elements of an optional input, or `count` times the `fallback`.
std::vector<double> widen_or(const Call& call, size_t input, int64_t count, double fallback = 0);

/// Whether every input that is given has a known rank.
bool has_known_ranks(const Node& node);
/// Drops the results that the node has no output for, and casts the others to their outputs' types.
Values as_outputs(Builder& builder, const Node& node, Values results);
/// Shapes a list so that it broadcasts along one axis of a tensor with this rank.
Value* along_axis(Builder& builder, Value* list, int64_t axis, int64_t rank);
/// 0, 1, ..., up to the size of an axis of x.
Value* positions_along(Builder& builder, Value* x, int64_t axis);
/// The product of the sizes of the axes [start, end), as a list of one.
Value* size_product(Builder& builder, Value* x, int64_t start, int64_t end);
/// Turns an axis into two, the first of which has `parts` elements.
Value* split_axis(Builder& builder, Value* x, int64_t axis, int64_t parts);
/// Turns an axis and the next one into one.
Value* merge_axes(Builder& builder, Value* x, int64_t axis);
/// x with 1 in place of every 0, to divide by.
Value* one_if_zero(Builder& builder, Value* x);

}  // namespace tenon
