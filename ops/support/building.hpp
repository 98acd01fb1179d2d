// Shorthand for the nodes that decompositions and rewrites add most often.
#pragma once

#include "core/graph/builder.hpp"

namespace tenon {

using Values = std::vector<Value*>;

Value* scalar(Builder& builder, DType dtype, double number);
/// A scalar with the element type of `like`.
Value* scalar_like(Builder& builder, const Value* like, double number);
/// `op(x, number)`, with the number in the type of x.
Value* with_scalar(Builder& builder, std::string_view op, Value* x, double number);

/// x itself if it has that type.
Value* cast(Builder& builder, Value* x, DType dtype);
/// Casts floats of fewer than 32 bits to float32, so that a chain of nodes rounds only once.
Value* at_least_float32(Builder& builder, Value* x);
/// The same, and casts integers to float64.
Value* as_real(Builder& builder, Value* x);
/// A tensor of one element, with rank 0.
Value* as_scalar(Builder& builder, Value* x);

/// In `dims`, 0 keeps the size on that axis and -1 takes the rest.
Value* reshape(Builder& builder, Value* x, const Ints& dims);
Value* transpose(Builder& builder, Value* x, Ints order);
Value* unsqueeze(Builder& builder, Value* x, const Ints& axes);
Value* squeeze(Builder& builder, Value* x, const Ints& axes);
Value* slice(Builder& builder, Value* x, int64_t axis, int64_t start, int64_t end);
Value* concat(Builder& builder, Values parts, int64_t axis);
/// `op` is one of the Reduce operators. An empty list reduces no axis.
Value* reduce(Builder& builder, std::string_view op, Value* x, const Ints& axes,
              bool keep_dims = true);

/// The sizes of the axes [start, end) as a list of int64. Negative axes count from the end.
Value* sizes_of(Builder& builder, Value* x, int64_t start = 0, int64_t end = INT64_MAX);
/// The size of one axis, as a list of one int64.
Value* size_of(Builder& builder, Value* x, int64_t axis);
/// Reshapes to the lists joined together, in which 0 means 0.
Value* reshape_to(Builder& builder, Value* x, Values size_lists);

/// Empty when it is not known.
std::optional<int64_t> rank_of(const Value* value);
/// The elements of a small integer constant; empty for anything else, null included.
std::optional<Ints> constant_integers(const Value* value);
/// Likewise, but an input that is left out is an empty list.
std::optional<Ints> optional_list(const Node& node, size_t input);

}  // namespace tenon
