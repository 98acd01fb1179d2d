// Pieces of type and shape rules that many operators share.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>

#include "core/graph/operator.hpp"

namespace tenon {

using Rule = std::function<void(Inference&)>;

enum class Types {
  kAny,
  kNumeric,  // all but bool
  kFloat,
  kInteger,
  kIndex,  // int32 or int64
  kBool,
};

// The checks pass over an input that is left out.
void require_type(const Inference& node, size_t input, Types allowed);
void require_type(const Inference& node, size_t input, DType dtype);
/// They must have the type of the first one listed.
void require_same_type(const Inference& node, std::initializer_list<size_t> inputs);
/// This and the next three also pass over an input of unknown rank.
void require_rank(const Inference& node, size_t input, int64_t rank);
void require_least_rank(const Inference& node, size_t input, int64_t rank);
/// One element, under any rank.
void require_scalar(const Inference& node, size_t input);
/// The input must broadcast to `shape` without changing it.
void require_broadcasts_to(const Inference& node, size_t input, const Shape& shape);

/// False only if `from` is known not to broadcast to `to` without changing it.
bool may_broadcast(const Shape& from, const Shape& to);

/// A type rule: all inputs have one type, which the outputs have too unless `output` is given.
Rule same_types(Types allowed, DType output = DType::kUndefined);
/// A type rule: the outputs have the first input's type, and the other inputs are indices or sizes.
Rule data_and_indices(Types allowed = Types::kAny);
/// A shape rule: the first output has the shape that all inputs broadcast to.
void broadcast_shapes(Inference& node);

/// The element type that an integer attribute names. Throws if there is no such type.
DType dtype_attribute(const Attributes& attributes, std::string_view name);

/// `rank` sizes, none of them known.
Shape unknown_shape(int64_t rank);
/// The elements of a shape operand, with Dim::unknown() for those that are not known. Empty when
/// even their number is not. Unlike other Dims, these unknowns may stand for negative numbers.
std::optional<std::vector<Dim>> elements_or_unknown(const Inference& node, size_t input);
/// The same for an operand that must be a list of sizes, which it checks.
std::optional<Shape> shape_operand(const Inference& node, size_t input);
/// The elements of a shape operand, if all are constants; none for one that is left out.
std::optional<Ints> optional_list(const Inference& node, size_t input);
/// Throws if `size` is known to be more than `limit`.
void require_at_most(const Dim& size, const Dim& limit, const char* what);
/// Throws if it is known to be negative.
void require_size(const Dim& size, const char* what);

}  // namespace tenon
