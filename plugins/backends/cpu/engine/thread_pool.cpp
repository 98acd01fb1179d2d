#include "cpu/engine/thread_pool.hpp"

#include <hwy/cache_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxThreads = 1024;
constexpr int64_t kPiecesPerThread = 8;
constexpr int kSpinsPerCheck = 256;
// Long enough to bridge the serial steps of a run; after it a helper goes back to TBB, to sleep.
constexpr std::chrono::microseconds kLinger{300};

}  // namespace

/// Helpers are TBB tasks that stay for as long as loops keep coming.
class ThreadPool::Team {
 public:
  struct Loop {
    int64_t count;
    int64_t pieces;
    const void* body;
    Call call;
  };

  explicit Team(int size) : seats_(size) {}

  bool try_acquire() { return !busy_.exchange(true, std::memory_order_acquire); }

  /// True when the seat was empty, and the caller must send a helper to it.
  bool reserve(int worker) {
    std::atomic<bool>& taken = seats_[worker].taken;
    return !taken.load(std::memory_order_relaxed) && !taken.exchange(true);
  }

  /// Runs the loop, and releases the team.
  void lead(const Loop& loop) {
    loop_ = loop;
    for (size_t worker = 0; worker < seats_.size(); ++worker) {
      seats_[worker].next.store(first_piece(worker), std::memory_order_relaxed);
    }
    ++epoch_;
    work(0);
    ++epoch_;
    for (int spins = 1; working_.load() != 0; ++spins) {
      hwy::Pause();
      if (spins % kSpinsPerCheck == 0) {
        std::this_thread::yield();
      }
    }
    busy_.store(false, std::memory_order_release);
  }

  void help(int worker) {
    uint64_t served = 0;
    while (const uint64_t epoch = await_loop(served)) {
      ++working_;
      if (epoch_.load() == epoch) {
        work(worker);
      }
      --working_;
      served = epoch;
    }
    seats_[worker].taken.store(false);
  }

 private:
  struct alignas(128) Seat {
    std::atomic<int64_t> next{0};
    std::atomic<bool> taken{false};
  };

  int64_t first_piece(size_t worker) const {
    return static_cast<int64_t>((loop_.pieces * worker + seats_.size() - 1) / seats_.size());
  }

  /// The epoch of a new open loop, or 0 when none comes.
  uint64_t await_loop(uint64_t served) const {
    const auto deadline = std::chrono::steady_clock::now() + kLinger;
    do {
      for (int spin = 0; spin < kSpinsPerCheck; ++spin) {
        const uint64_t epoch = epoch_.load(std::memory_order_relaxed);
        if (epoch % 2 == 1 && epoch != served) {
          return epoch;
        }
        hwy::Pause();
      }
      std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < deadline || busy_.load(std::memory_order_relaxed));
    return 0;
  }

  /// Does the worker's own pieces, then those that the others have not reached.
  void work(int worker) {
    for (size_t turn = 0; turn < seats_.size(); ++turn) {
      const size_t owner = (worker + turn) % seats_.size();
      const int64_t end = first_piece(owner + 1);
      std::atomic<int64_t>& next = seats_[owner].next;
      while (next.load(std::memory_order_relaxed) < end) {
        const int64_t piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece < end) {
          loop_.call(loop_.body, loop_.count * piece / loop_.pieces,
                     loop_.count * (piece + 1) / loop_.pieces, worker);
        }
      }
    }
  }

  std::vector<Seat> seats_;
  alignas(128) std::atomic<uint64_t> epoch_{0};  // odd while a loop is open to helpers
  Loop loop_{};
  alignas(128) std::atomic<int> working_{0};
  alignas(128) std::atomic<bool> busy_{false};
};

struct ThreadPool::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

ThreadPool::ThreadPool(int64_t threads)
    : size_(threads > 0 ? static_cast<int>(std::min(threads, kMaxThreads))
                        : tbb::info::default_concurrency()) {
  if (size_ > 1) {
    team_ = std::make_shared<Team>(size_);
    // TBB prints a warning when it is asked for more threads than it has.
    arena_ = std::make_unique<Arena>(std::clamp(tbb::info::default_concurrency(), 2, size_));
  }
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::split(int64_t count, int64_t item_cost, const void* body, Call call) const {
  for (int worker = 1; worker < arena_->max_concurrency(); ++worker) {
    if (team_->reserve(worker)) {
      arena_->enqueue([team = team_, worker] { team->help(worker); });
    }
  }
  if (!team_->try_acquire()) {
    call(body, 0, count, 0);
    return;
  }
  int64_t pieces = std::min({count, count * item_cost / kPieceCost, size_ * kPiecesPerThread});
  if (pieces > size_ && pieces < count) {
    pieces -= pieces % size_;
  }
  team_->lead({count, pieces, body, call});
}

}  // namespace tenon::cpu
