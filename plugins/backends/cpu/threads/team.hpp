// The threads of one run.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>

#include "cpu/threads/loop.hpp"
#include "cpu/threads/seat.hpp"

namespace tenon::cpu {

class Crew;
class Helper;

/// While it lives, the loops of the thread that made it, the leader, go to the same helpers in the
/// same order. They are hired at the first loop, so a team with none costs nothing. Teams that work
/// at once share out the processors, and hire or dismiss helpers between loops.
class Team {
 public:
  static constexpr int kMaxSize = 1024;

  /// See ThreadPool for the two numbers.
  Team(int size, int capacity);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// The one that this thread leads or helps, or null.
  static Team* of_this_thread();

  /// Throws the first exception of a piece, once all pieces have ended.
  void run(const Loop& loop);
  /// For a helper that has taken `piece` from its seat.
  void assist(int worker, int piece);

 private:
  using Clock = std::chrono::steady_clock;

  /// What helpers read, once they have taken a piece.
  struct alignas(kPrivateLineBytes) Job {
    Loop loop;
    int pieces;
    int workers;
    bool wakes_helpers;
  };

  void begin();
  void hire_fair_share();
  void lead(const Loop& loop);
  template <class Work>
  void attempt(const Work& work);
  void run_piece(int piece, int worker);
  void wake_after(int worker) const;
  void work(int worker, int victims);
  void await_helpers(Clock::time_point loop_start);
  Seat& seat(int worker);

  int size_;
  int capacity_;
  Team* outer_;
  Crew* crew_ = nullptr;  // set by the first loop
  Clock::time_point start_;
  int workers_ = 1;
  bool is_in_loop_ = false;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;

  Seat own_seat_;
  Job job_;
  std::array<Helper*, kMaxSize> helpers_;  // by worker, from 1 up to `workers_`
};

}  // namespace tenon::cpu
