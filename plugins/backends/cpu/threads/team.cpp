#include "cpu/threads/team.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "cpu/threads/crew.hpp"

namespace tenon::cpu {
namespace {

using namespace std::chrono_literals;

// A wake takes its caller some microseconds, so each worker does only a few.
constexpr int kWakesPerWorker = 4;

/// A thread's runs with hardly a pause between them, such as the partitions of a model or the steps
/// of a decoder. It decides what helpers are worth: waking them, and their wait for the next run.
class Streak {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void begin_run(Time now) {
    if (now - last_end_ > kShortPause) {
      *this = {};
    }
  }

  void add_work(int64_t weight) { weight_ += weight; }
  bool pays_for_a_wake() const { return weight_ >= kWakeWeight; }

  /// Returns the time until which helpers should stay awake.
  Time end_run(Time start, Time now) {
    busy_ += now - start;
    last_end_ = now;
    return now + std::min<Time::duration>(busy_ / kBusyPerIdle, kLongestLinger);
  }

 private:
  static constexpr auto kShortPause = 150us;
  static constexpr auto kLongestLinger = 200us;
  static constexpr int kBusyPerIdle = 16;
  static constexpr int64_t kWakeWeight = 32;  // about the time that a sleeper takes to come

  Time last_end_;
  Time::duration busy_{};
  int64_t weight_ = 0;
};

thread_local Streak this_streak;
thread_local Team* this_team = nullptr;

}  // namespace

Team::Team(int size, int capacity) : size_(size), capacity_(capacity), outer_(this_team) {
  this_team = this;
}

Team::~Team() {
  this_team = outer_;
  if (crew_ == nullptr) {
    return;
  }
  const Clock::time_point bedtime = this_streak.end_run(start_, Clock::now());
  while (workers_ > 1) {
    helpers_[--workers_]->dismiss(bedtime);
  }
  crew_->add_demand(-size_);
}

Team* Team::of_this_thread() {
  return this_team;
}

template <class Work>
void Team::attempt(const Work& work) {
  try {
    work();
  } catch (...) {
    if (!has_failed_.exchange(true)) {
      failure_ = std::current_exception();
    }
  }
}

void Team::run_piece(int piece, int worker) {
  attempt([&] { job_.loop.run_piece(piece, job_.pieces, worker); });
}

void Team::run(const Loop& loop) {
  if (is_in_loop_) {
    loop.run_whole();
    return;
  }
  if (crew_ == nullptr) {
    begin();
  }
  hire_fair_share();
  this_streak.add_work(loop.weight);
  is_in_loop_ = true;
  if (workers_ > 1) {
    lead(loop);
  } else {
    attempt([&] { loop.run_whole(); });
  }
  is_in_loop_ = false;
  if (failure_) {
    has_failed_ = false;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void Team::begin() {
  crew_ = &Crew::of_this_process();
  crew_->add_demand(size_);
  start_ = Clock::now();
  this_streak.begin_run(start_);
}

void Team::hire_fair_share() {
  const int demand = crew_->demand();
  const int share = demand <= capacity_ ? size_ : std::max(size_ * capacity_ / demand, 1);
  while (workers_ > share) {
    helpers_[--workers_]->dismiss(Clock::time_point::min());
  }
  if (workers_ == share) {
    return;
  }
  Helper* helper = nullptr;
  for (int rank = 1; rank < capacity_ && workers_ < share; ++rank) {
    helper = &crew_->helper_after(helper);
    if (helper->hire(*this, workers_)) {
      helpers_[workers_++] = helper;
    }
  }
}

void Team::lead(const Loop& loop) {
  const int pieces = loop.pieces_for(workers_);
  const int workers = std::min(workers_, pieces);
  job_ = {loop, pieces, workers, this_streak.pays_for_a_wake()};
  const auto first_piece = [&](int worker) { return (pieces * worker + workers - 1) / workers; };
  for (int worker = 0; worker < workers; ++worker) {
    seat(worker).post(first_piece(worker), first_piece(worker + 1));
  }
  // Either a helper sees its pieces before it sleeps, or it is seen to be asleep.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  wake_after(0);

  const Clock::time_point start = Clock::now();
  work(0, workers - 1);
  await_helpers(start);
}

void Team::assist(int worker, int piece) {
  this_team = this;
  wake_after(worker);
  run_piece(piece, worker);
  // Each look at a seat costs its owner a cache miss, which only a long loop can afford.
  work(worker,
       static_cast<int>(std::min<int64_t>(2 * job_.loop.weight / job_.workers, job_.workers - 1)));
  this_team = nullptr;
}

void Team::wake_after(int worker) const {
  if (job_.wakes_helpers) {
    const int first = worker * kWakesPerWorker + 1;
    for (int next = first; next < std::min(first + kWakesPerWorker, job_.workers); ++next) {
      helpers_[next]->wake();
    }
  }
}

/// Does the worker's own pieces, then those that the next few workers have not reached.
void Team::work(int worker, int victims) {
  while (const std::optional<int> piece = seat(worker).take()) {
    run_piece(*piece, worker);
  }
  for (int turn = 1; turn <= victims; ++turn) {
    Seat& victim = seat((worker + turn) % job_.workers);
    while (const std::optional<int> piece = victim.steal()) {
      run_piece(*piece, worker);
    }
  }
}

/// A helper that takes twice as long as the leader has probably lost its processor. The leader then
/// sleeps, since the system moves a waiting thread only to a processor that is idle.
void Team::await_helpers(Clock::time_point loop_start) {
  constexpr auto kShortestWait = 200us;
  constexpr auto kNap = 20us;
  std::optional<Clock::time_point> overdue;
  for (int worker = 1; worker < job_.workers; ++worker) {
    while (!spin_until([&] { return !seat(worker).owner_is_working(); })) {
      const Clock::time_point now = Clock::now();
      if (!overdue) {
        overdue = now + (now - loop_start) + kShortestWait;
      } else if (now > *overdue) {
        std::this_thread::sleep_for(kNap);
      }
    }
  }
}

Seat& Team::seat(int worker) {
  return worker == 0 ? own_seat_ : helpers_[worker]->seat();
}

}  // namespace tenon::cpu
