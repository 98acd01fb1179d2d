// How a kernel sees an allocation. A descriptor has no shapes, so these stand for them.
#pragma once

#include "size.hpp"

namespace tenon::webdnn {

struct Axis {
  Size extent;
  Size stride;

  bool is_unit() const { return extent == 1; }
  /// An axis with one element goes nowhere, whatever its stride.
  bool operator==(const Axis& other) const {
    return extent == other.extent && (is_unit() || stride == other.stride);
  }
};

using Layout = std::vector<Axis>;
/// Indices of axes.
using Order = std::vector<int64_t>;

Layout layout_of(const Sizes& extents, const Sizes& strides);
Layout row_major(const Sizes& extents);
Sizes extents_of(const Layout& layout);
Order all_axes(const Layout& layout);
Layout permuted(const Layout& layout, const Order& order);

/// The axes from outermost to innermost. Empty unless they reach each element just once.
std::optional<Order> find_memory_order(const Layout& layout);
/// The same, but it throws.
Order memory_order(const Layout& layout);
/// The transposition that turns one into the other, if there is one.
std::optional<Order> find_permutation(const Layout& from, const Layout& to);

/// Part of an axis: one step along it is `spacing` steps along that axis.
struct Piece {
  size_t axis = 0;
  Size spacing;
};

/// For each axis of `fine`, the axis of `coarse` that it is part of. Both cover the same elements.
/// Empty if an axis straddles two.
std::optional<std::vector<Piece>> find_pieces(const Layout& fine, const Layout& coarse);

}  // namespace tenon::webdnn
