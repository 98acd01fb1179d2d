#include <catch2/catch.hpp>
#include <latch>
#include <thread>
#include <vector>

#include "cpu/engine/thread_pool.hpp"
#include "cpu/threads/processors.hpp"
#include "cpu/threads/team.hpp"

#ifdef TENON_CPU_HAS_TBB
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>
#endif

namespace tenon::cpu {
namespace {

constexpr int64_t kCostly = 100 * ThreadPool::kPieceCost;

/// Whether a loop visits every item once, and never gives one worker two pieces at a time.
bool loop_is_sound(const ThreadPool& pool, int64_t count, int64_t item_cost) {
  std::vector<int> visits(count);
  std::vector<std::atomic<int>> calls_in_progress(pool.size());
  std::atomic<bool> is_sound = true;
  pool.parallel(count, item_cost, [&](int64_t begin, int64_t end, int worker) {
    if (begin >= end || worker >= pool.size() || ++calls_in_progress[worker] != 1) {
      is_sound = false;
      return;
    }
    std::for_each(visits.begin() + begin, visits.begin() + end, [](int& times) { ++times; });
    if (begin % 5 == 0) {
      std::this_thread::yield();
    }
    --calls_in_progress[worker];
  });
  return is_sound && std::count(visits.begin(), visits.end(), 1) == count;
}

/// The thread of each piece, in a loop that ends only if every worker comes.
std::vector<std::thread::id> roll_call(const ThreadPool& pool) {
  std::vector<std::thread::id> threads(pool.size());
  std::latch everybody(pool.size());
  pool.parallel(pool.size(), kCostly, [&](int64_t piece, int64_t /*end*/, int /*worker*/) {
    threads[piece] = std::this_thread::get_id();
    everybody.arrive_and_wait();
  });
  return threads;
}

TEST_CASE("what a piece throws reaches the caller, and the team goes on") {
  const ThreadPool pool(4);
  const Team team(pool.size(), pool.capacity());
  const auto refuse = [](int64_t /*begin*/, int64_t /*end*/, int /*worker*/) {
    std::this_thread::yield();
    throw std::bad_alloc();
  };
  for (int round = 0; round < 20; ++round) {
    CHECK_THROWS_AS(pool.parallel(64, kCostly, refuse), std::bad_alloc);
    CHECK(loop_is_sound(pool, 64, kCostly));
  }
}

TEST_CASE("loops cover their range while teams come and go") {
  const int callers = GENERATE(1, 2, 8);
  std::atomic<int> faults = 0;
  std::vector<std::jthread> threads;
  threads.reserve(callers);
  for (int caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&faults, caller] {
      std::mt19937 random(caller);
      for (const int size : {16, 2, 5, 1, 16, 3, 16}) {
        const ThreadPool pool(size);
        const Team team(pool.size(), std::max(pool.capacity(), 16));
        for (int loop = 0; loop < 40; ++loop) {
          faults += loop_is_sound(pool, random() % 300, int64_t{1} << random() % 20) ? 0 : 1;
        }
      }
    });
  }
  threads.clear();
  CHECK(faults == 0);
}

TEST_CASE("a part stays with its thread, from loop to loop and in every pool") {
  const ThreadPool pool(16);
  const std::vector<std::thread::id> first = roll_call(pool);
  CHECK(first.front() == std::this_thread::get_id());
  CHECK(roll_call(pool) == first);
  CHECK(roll_call(ThreadPool(3)) == std::vector(first.begin(), first.begin() + 3));
}

TEST_CASE("a loop ends while another caller holds every helper") {
  const ThreadPool pool(4);
  std::latch all_held(pool.size() + 1);
  std::latch released(1);
  const std::jthread holder([&] {
    pool.parallel(pool.size(), kCostly, [&](int64_t, int64_t, int) {
      all_held.count_down();
      released.wait();
    });
  });
  all_held.arrive_and_wait();
  CHECK(loop_is_sound(pool, 100, kCostly));
  released.count_down();
}

TEST_CASE("the others do the pieces of a worker that is held up") {
  const ThreadPool pool(2);
  constexpr int kPieces = 16;
  std::latch all_begun(kPieces);
  std::atomic<int> by_helper = 0;
  pool.parallel(kPieces, kCostly, [&](int64_t, int64_t, int worker) {
    all_begun.count_down();
    if (worker == 1) {
      ++by_helper;
      all_begun.wait();
    }
  });
  CHECK(by_helper <= 1);
}

TEST_CASE("a loop inside another stays on its thread") {
  const ThreadPool pool(4);
  std::atomic<int> whole_inner_loops = 0;
  pool.parallel(32, kCostly, [&](int64_t, int64_t, int) {
    pool.parallel(10, kCostly, [&](int64_t begin, int64_t end, int) {
      whole_inner_loops += end - begin == 10 ? 1 : 0;
    });
  });
  CHECK(whole_inner_loops == 32);
}

#ifdef TENON_CPU_HAS_TBB
TEST_CASE("loops work inside an application's TBB tasks, even cancelled ones", "[tbb]") {
  const ThreadPool pool(4, GENERATE(ThreadPool::Scheduler::kOwn, ThreadPool::Scheduler::kTbb));
  std::atomic<int> sound_loops = 0;
  tbb::parallel_for(0, 200, [&](int count) {
    const Team team(pool.size(), pool.capacity());
    sound_loops += loop_is_sound(pool, count, kCostly) ? 1 : 0;
  });
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    sound_loops += loop_is_sound(pool, 100, kCostly) ? 1 : 0;
  });
  CHECK(sound_loops == 201);
}

TEST_CASE("the tbb scheduler keeps to the application's limit", "[tbb]") {
  const ThreadPool pool(2, ThreadPool::Scheduler::kTbb);
  tbb::task_arena(1).execute([&] {
    std::atomic<int> pieces_elsewhere = 0;
    pool.parallel(16, kCostly, [&, caller = std::this_thread::get_id()](int64_t, int64_t, int) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      pieces_elsewhere += std::this_thread::get_id() != caller ? 1 : 0;
    });
    CHECK(pieces_elsewhere == 0);
  });
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_arena(2).execute([&] {
    const std::vector<std::thread::id> threads = roll_call(pool);
    CHECK(threads[0] != threads[1]);
  });
}
#endif

}  // namespace
}  // namespace tenon::cpu
