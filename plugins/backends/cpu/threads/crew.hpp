// The helper threads of the process, which every runtime shares.
#pragma once

#include <hwy/cache_control.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "cpu/threads/seat.hpp"

namespace tenon::cpu {

class Team;

/// Polls for a few microseconds, and returns whether the condition came true.
template <class Condition>
bool spin_until(const Condition& condition) {
  constexpr int kSpins = 128;
  for (int spin = 0; spin < kSpins; ++spin) {
    if (condition()) {
      return true;
    }
    hwy::Pause();
  }
  return false;
}

/// Watches its own seat and nothing else. Its thread starts when it is first woken.
class Helper {
 public:
  using Clock = std::chrono::steady_clock;

  Seat& seat() { return seat_; }

  /// False when another team has it.
  bool hire(Team& team, int worker);
  /// It stays awake for the next team until `bedtime`.
  void dismiss(Clock::time_point bedtime);

  void wake() {
    if (is_asleep_.load(std::memory_order_relaxed)) {
      rouse();
    }
  }

 private:
  friend class Crew;

  void rouse();
  [[noreturn]] void serve();
  bool await_pieces() const;
  void sleep();

  Seat seat_;

  // These change between runs, not between loops.
  std::atomic<bool> is_hired_{false};
  std::atomic<bool> is_asleep_{true};
  std::atomic<bool> has_thread_{false};
  Team* team_ = nullptr;
  int worker_ = 0;
  std::atomic<Clock::time_point> bedtime_{};
  std::atomic<Helper*> next_{nullptr};

  std::mutex mutex_;
  std::condition_variable alarm_;
};

/// It lasts as long as the process, so nothing is joined at exit. The child of a fork abandons the
/// one that it inherits, with its locks and its missing threads, and starts another.
class Crew {
 public:
  static Crew& of_this_process();

  /// The sum of the sizes of the teams at work.
  int demand() const { return demand_.load(std::memory_order_relaxed); }
  void add_demand(int threads) { demand_.fetch_add(threads, std::memory_order_relaxed); }

  /// Walks a list that grows as needed. Null gives the first.
  Helper& helper_after(Helper* previous);

 private:
  alignas(kPrivateLineBytes) std::atomic<int> demand_{0};
  std::atomic<Helper*> first_{nullptr};
};

}  // namespace tenon::cpu
