// Copies slices that a table picks.
#pragma once

#include "cpu/ops/lines.hpp"

namespace tenon::cpu {

/// to[o, j, i] = from[o, picks[j], i], where `layout` describes `from` and both are dense. `picks`
/// holds int64 elements that are in range.
void gather_slices(Binder& binder, const Tensor& from, LineLayout layout, const Tensor& picks,
                   const Tensor& to);

}  // namespace tenon::cpu
