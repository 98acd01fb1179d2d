// Elementwise maths, reductions, and the operators that only move elements.
#pragma once

namespace tenon {

class OperatorSet;

/// All the families below.
void add_basic_operators(OperatorSet& operators);

void add_activation_operators(OperatorSet& operators);
void add_binary_operators(OperatorSet& operators);
void add_cast_operators(OperatorSet& operators);
void add_gather_operators(OperatorSet& operators);
void add_generator_operators(OperatorSet& operators);
void add_layout_operators(OperatorSet& operators);
void add_logic_operators(OperatorSet& operators);
void add_pad_operators(OperatorSet& operators);
void add_reduce_operators(OperatorSet& operators);
void add_reshape_operators(OperatorSet& operators);
void add_search_operators(OperatorSet& operators);
void add_slice_operators(OperatorSet& operators);
void add_unary_operators(OperatorSet& operators);

}  // namespace tenon
