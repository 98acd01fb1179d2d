// What control flow and sequence operators share.
#pragma once

#include "core/graph/operator.hpp"

namespace tenon {

/// The type of an input that must be a tensor, or a sequence.
const Type& tensor_type(const Inference& node, size_t input);
const Type& sequence_type(const Inference& node, size_t input);
Type sequence_of(DType dtype);

/// The one element of an integer or bool tensor, wherever it lives.
int64_t single_integer(ControlCall& call, const Datum& datum, const char* what);

/// Joins host tensors along an axis that they have, or (to stack) along a new one.
Tensor join_tensors(const std::vector<Tensor>& parts, int64_t axis, bool new_axis);
/// A copy of the positions [start, start + length) of a host tensor's axis.
Tensor cut_tensor(const Tensor& whole, int64_t axis, int64_t start, int64_t length);
/// The same for one position, without the axis.
Tensor cut_one(const Tensor& whole, int64_t axis, int64_t position);

}  // namespace tenon
