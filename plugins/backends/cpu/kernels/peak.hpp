// The rate that the profile compares kernels with.
#pragma once

#include "cpu/engine/machine.hpp"

namespace tenon::cpu {

/// Of float32 multiply-adds that touch no memory, on all threads. It takes about 50 ms.
double measure_peak_gflops(const Machine& machine);

}  // namespace tenon::cpu
