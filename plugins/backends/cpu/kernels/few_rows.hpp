// Products of so few rows that their time is that of reading the right-hand side once. One core
// reads memory faster along many streams than along one, so the kernel here walks several parts of
// a panel side by side.
#pragma once

#include "cpu/kernels/gemm.hpp"

namespace tenon::cpu {

/// Whether `multiply_few_rows` takes the product, and is the faster way.
bool has_few_rows(const Machine& machine, const Product& product);
/// On all threads, if it is large enough.
void multiply_few_rows(const Machine& machine, const Product& product);

/// Takes one row's plain sums to their destination, but for its activation. They are overwritten on
/// the way.
void store_sums(float* sums, int64_t count, const Destination& to);

}  // namespace tenon::cpu
