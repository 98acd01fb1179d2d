// How far a backend's results may be from the reference's. docs/conformance.md has the table.
#pragma once

#include "tools/cli/compare.hpp"
#include "tools/cli/trial/test_graph.hpp"

namespace tenon::cli {

struct Allowance {
  /// A real element may be off by this share of its own size plus its tensor's typical size.
  double share = 0;
  /// An 8-bit element may be off by this many steps.
  double steps = 0;
};

/// For a backend that computes float32 tensors in `precision`.
Allowance allowance_for(const TestGraph& graph, DType precision);
/// For whole models, about whose operators nothing is assumed.
Allowance allowance_for_model(DType precision);

/// The allowance for one tensor, in the terms of `tenon check`.
Tolerance tolerance_for(const Array& expected, const Allowance& allowance);
Comparison judge(const TestGraph& graph, const Arrays& actual, const Arrays& expected,
                 const Allowance& allowance);

}  // namespace tenon::cli
