// Elementwise maths, reductions, and the operators that only move elements.
#pragma once

namespace tenon {

class OperatorSet;

void add_basic_operators(OperatorSet& operators);

}  // namespace tenon
