// ONNX has no atan2, so exporters write Atan(y / x) and mend the quadrant where x < 0. At the
// origin that gives NaN where the source model gives 0, and the spectrum of a steady signal has
// such bins.
#include <algorithm>

#include "ops/rewrites/matching.hpp"
#include "ops/rewrites/rewrite.hpp"

namespace tenon {
namespace {

/// Whether this use is the last input of Where(x < 0, ..., angle).
bool keeps_right_half_plane(const Use& use, const Value* x) {
  if (!use.node->is("Where") || use.input != 2) {
    return false;
  }
  const Node* test = use.node->input(0)->producer;
  return test != nullptr && test->is("Less") && test->input(0) == x &&
         single_number(test->input(1)) == 0.0;
}

Values define_angle_at_origin(Patcher& patcher, const Node& node) {
  const Node* ratio = inner_node(node.input(0), "Div");
  if (ratio == nullptr || node.output()->output_uses > 0) {
    return {};
  }
  Value* y = ratio->input(0);
  Value* x = ratio->input(1);
  const std::vector<Use>& uses = node.output()->uses;
  if (std::none_of(uses.begin(), uses.end(),
                   [x](const Use& use) { return keeps_right_half_plane(use, x); })) {
    return {};
  }
  Value* at_origin = patcher.add(
      "And", {with_scalar(patcher, "Equal", y, 0), with_scalar(patcher, "Equal", x, 0)});
  Value* divisor = patcher.add("Where", {at_origin, scalar_like(patcher, x, 1), x});
  return {patcher.add("Atan", {patcher.add("Div", {y, divisor})})};
}

}  // namespace

Rewrites angle_rewrites() {
  return {{"define atan2 at the origin", {"Atan"}, define_angle_at_origin}};
}

}  // namespace tenon
