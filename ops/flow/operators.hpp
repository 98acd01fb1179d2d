// Control flow, sequences and optionals: the operators that the core runs itself.
#pragma once

#include "core/graph/operator.hpp"

namespace tenon {

void add_control_operators(OperatorSet& operators);
void add_sequence_operators(OperatorSet& operators);
void add_optional_operators(OperatorSet& operators);

inline void add_flow_operators(OperatorSet& operators) {
  add_control_operators(operators);
  add_sequence_operators(operators);
  add_optional_operators(operators);
}

}  // namespace tenon
