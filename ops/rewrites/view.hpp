// What a chain of reshapes and transpositions does to a tensor, however it is spelt.
#pragma once

#include <optional>
#include <vector>

#include "ops/rewrites/rewrite.hpp"

namespace tenon {

/// Whether it gives the same elements, in the same order, another shape.
bool is_reshaping(const Node& node);
/// A Transpose's order of axes. Its input's rank must be known.
Ints transposed_axes(const Node& node);

/// The source is cut into factors, those are reordered, and the result is read in some shape.
class View {
 public:
  /// Its shape must be known.
  explicit View(Value* source);

  /// Follows `value` back through reshapes and transpositions that nothing else reads. With
  /// `scale`, also through multiplications by numbers, which are multiplied into it.
  static View behind(Value* value, double* scale = nullptr);

  Value* source() const { return source_; }
  const Shape& shape() const { return shape_; }
  int transpositions() const { return transpositions_; }
  /// Whether the elements are in the source's order.
  bool is_in_order() const;

  View reshaped(Shape shape) const;
  /// Empty if an axis does not consist of whole factors.
  std::optional<View> transposed(const Ints& axes) const;

  /// Whether each row, along the last axis, is a row of the source.
  bool keeps_rows() const;
  /// For one that keeps rows: the same arrangement of another source's, which may be of any length.
  View with_rows_of(Value* source) const;
  /// Keeps one index of an axis, by slicing the source. Empty, with nothing added, unless that axis
  /// is the outer part of one of the source's.
  std::optional<View> sliced(Patcher& patcher, int64_t axis, int64_t index) const;

  /// At most a Reshape, a Transpose and a Reshape.
  Value* build(Patcher& patcher) const;

 private:
  struct Factor {
    Dim size;
    /// Its place in the source; the outermost has 0.
    int64_t place;
  };
  using Factors = std::vector<Factor>;

  /// Cuts factors at the borders of the axes. Returns where each axis's factors start, and the end.
  std::optional<std::vector<size_t>> align_factors();
  /// Joins those that are neighbours both here and in the source.
  void join_factors();
  void insert_factor(size_t index, const Factor& added);
  void erase_factor(size_t index);

  Value* source_;
  Shape shape_;
  Factors factors_;
  int transpositions_ = 0;
};

}  // namespace tenon
