#include "ops/basic/operators.hpp"

namespace tenon {

void add_basic_operators(OperatorSet& /*operators*/) {}

}  // namespace tenon
