// Loops on TBB's threads, for an application that uses TBB itself.
#pragma once

#include "cpu/threads/loop.hpp"

namespace tenon::cpu {

#ifdef TENON_CPU_HAS_TBB
inline constexpr bool kHasTbb = true;
#else
inline constexpr bool kHasTbb = false;
#endif

/// In the calling thread's arena, and so within the application's limits. Defined only if kHasTbb.
void run_on_tbb(const Loop& loop, int most_workers);

}  // namespace tenon::cpu
