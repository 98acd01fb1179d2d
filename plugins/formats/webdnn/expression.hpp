// A descriptor's integers. Each may be a JavaScript expression, which is parsed and never run.
#pragma once

#include "size.hpp"
#include "webdnn.hpp"

namespace tenon::webdnn {

inline constexpr size_t kMostAxes = 16;

/// A number, or {"eval": text}. A constant must be `least` or more.
Size read_size(const Field& field, int64_t least);
/// One for each axis of a tensor; `count` of them, if that is given.
Sizes read_sizes(const Field& list, int64_t least, std::optional<size_t> count = std::nullopt);

}  // namespace tenon::webdnn
