#include "cpu/engine/thread_pool.hpp"

#include <algorithm>

#include "cpu/threads/processors.hpp"
#include "cpu/threads/tbb_scheduler.hpp"
#include "cpu/threads/team.hpp"
#include "tenon/common.hpp"

namespace tenon::cpu {

ThreadPool::ThreadPool(int64_t threads, Scheduler scheduler)
    : capacity_(static_cast<int>(
          std::min<int64_t>(std::max<int64_t>(threads, usable_processors()), Team::kMaxSize))),
      size_(threads > 0 && threads < capacity_ ? static_cast<int>(threads) : capacity_),
      scheduler_(scheduler) {
  if (scheduler == Scheduler::kTbb && !kHasTbb) {
    throw Error(TENON_ERROR_UNAVAILABLE, "cpu.scheduler asks for tbb, which this build lacks");
  }
}

void ThreadPool::split(int64_t count, int64_t item_cost, const void* body, Call call) const {
  const Loop loop{count, capped_product({count, item_cost}) / kPieceCost, body, call};
  if constexpr (kHasTbb) {
    if (scheduler_ == Scheduler::kTbb) {
      run_on_tbb(loop, size_);
      return;
    }
  }
  if (Team* team = Team::of_this_thread()) {
    team->run(loop);
  } else {
    Team(size_, capacity_).run(loop);
  }
}

}  // namespace tenon::cpu
