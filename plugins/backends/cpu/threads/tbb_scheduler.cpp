#include "cpu/threads/tbb_scheduler.hpp"

#ifdef TENON_CPU_HAS_TBB

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

namespace tenon::cpu {

void run_on_tbb(const Loop& loop, int most_workers) {
  static thread_local bool is_in_loop = false;
  const int threads = std::min(most_workers, tbb::this_task_arena::max_concurrency());
  if (is_in_loop || threads == 1) {
    loop.run_whole();
    return;
  }
  const int pieces = loop.pieces_for(threads);
  std::atomic<int> next = 0;
  const auto work = [&](int worker) {
    is_in_loop = true;
    try {
      for (int piece = next++; piece < pieces; piece = next++) {
        loop.run_piece(piece, pieces, worker);
      }
    } catch (...) {
      is_in_loop = false;
      throw;
    }
    is_in_loop = false;
  };
  // The application's cancelling of its own tasks must not cut a loop short, and a thread that
  // waits here must not begin one of them.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(0, std::min(threads, pieces), work, tbb::static_partitioner(), context);
  });
}

}  // namespace tenon::cpu

#endif
