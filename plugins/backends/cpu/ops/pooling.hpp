// MaxPool of bytes, which quantised groups use too.
#pragma once

#include "cpu/engine/operator.hpp"

namespace tenon::cpu {

/// Whether it is a MaxPool over one or two axes, with no indices.
bool is_plain_max_pool(Node node);
/// With the window of `pool`, but the given operands.
Kernel byte_max_pool(Node pool, Operand input, Operand output);

}  // namespace tenon::cpu
