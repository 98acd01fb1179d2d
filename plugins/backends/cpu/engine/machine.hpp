// What one instance of the backend computes with.
#pragma once

#include "cpu/engine/thread_pool.hpp"
#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

struct Machine {
  Isa isa;
  Extensions extensions;
  int64_t cache_bytes;  // of one core's level-2 cache
  bool allows_winograd;
  bool allows_bf16;  // the user has asked for it, and the processor has it
  ThreadPool pool;
};

}  // namespace tenon::cpu
