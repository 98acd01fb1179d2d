#include "layout.hpp"

#include <algorithm>
#include <numeric>

#include "webdnn.hpp"

namespace tenon::webdnn {
namespace {

/// Moves the first index that passes the test from one list to the end of the other.
template <class Test>
bool move_first(Order& from, Order& to, Test test) {
  const auto found = std::find_if(from.begin(), from.end(), test);
  if (found == from.end()) {
    return false;
  }
  to.push_back(*found);
  from.erase(found);
  return true;
}

}  // namespace

Layout layout_of(const Sizes& extents, const Sizes& strides) {
  Layout layout(extents.size());
  for (size_t axis = 0; axis < layout.size(); ++axis) {
    layout[axis] = {extents[axis], strides[axis]};
  }
  return layout;
}

Layout row_major(const Sizes& extents) {
  Sizes strides(extents.size(), 1);
  for (size_t axis = extents.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * extents[axis];
  }
  return layout_of(extents, strides);
}

Sizes extents_of(const Layout& layout) {
  Sizes extents(layout.size());
  std::transform(layout.begin(), layout.end(), extents.begin(),
                 [](const Axis& axis) { return axis.extent; });
  return extents;
}

Order all_axes(const Layout& layout) {
  Order axes(layout.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Layout permuted(const Layout& layout, const Order& order) {
  Layout result(order.size());
  std::transform(order.begin(), order.end(), result.begin(),
                 [&](int64_t axis) { return layout[axis]; });
  return result;
}

std::optional<Order> find_memory_order(const Layout& layout) {
  Order left = all_axes(layout);
  std::reverse(left.begin(), left.end());
  Order order;
  Size covered = 1;
  const auto is_unit = [&](int64_t axis) { return layout[axis].is_unit(); };
  const auto is_next = [&](int64_t axis) { return layout[axis].stride == covered; };
  const auto is_next_unit = [&](int64_t axis) { return is_unit(axis) && is_next(axis); };
  while (move_first(left, order, is_next_unit) || move_first(left, order, is_next)) {
    covered = covered * layout[order.back()].extent;
  }
  if (!std::all_of(left.begin(), left.end(), is_unit)) {
    return std::nullopt;
  }
  order.insert(order.end(), left.begin(), left.end());
  std::reverse(order.begin(), order.end());
  return order;
}

Order memory_order(const Layout& layout) {
  if (std::optional<Order> order = find_memory_order(layout)) {
    return std::move(*order);
  }
  std::string axes;
  for (const auto& [extent, stride] : layout) {
    axes += fmt::format("{}{} by {}", axes.empty() ? "" : ", ", extent.text(), stride.text());
  }
  invalid("its strides overlap or leave gaps ({})", axes);
}

std::optional<Order> find_permutation(const Layout& from, const Layout& to) {
  Order left = all_axes(from);
  Order order;
  for (const Axis& wanted : to) {
    if (!move_first(left, order, [&](int64_t axis) { return from[axis] == wanted; })) {
      return std::nullopt;
    }
  }
  return left.empty() ? std::optional(order) : std::nullopt;
}

std::optional<std::vector<Piece>> find_pieces(const Layout& fine, const Layout& coarse) {
  Order wholes = memory_order(coarse);
  if (wholes.empty()) {
    return std::nullopt;
  }
  const Order parts = memory_order(fine);
  std::vector<Piece> pieces(fine.size());
  Size covered = 1;
  const auto is_complete = [&] { return covered == coarse[wholes.back()].extent; };
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    while (!fine[*part].is_unit() && is_complete() && wholes.size() > 1) {
      wholes.pop_back();
      covered = 1;
    }
    pieces[*part] = {static_cast<size_t>(wholes.back()), covered};
    covered = covered * fine[*part].extent;
  }
  return is_complete() ? std::optional(pieces) : std::nullopt;
}

}  // namespace tenon::webdnn
