#include "cpu/threads/crew.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include <algorithm>
#include <exception>
#include <memory>
#include <thread>

#include "cpu/threads/processors.hpp"
#include "cpu/threads/team.hpp"

namespace tenon::cpu {
namespace {

// Long enough to bridge the serial steps of most runs.
constexpr std::chrono::microseconds kPatience{300};

std::atomic<Crew*> process_crew{nullptr};

#if !defined(_WIN32)
[[maybe_unused]] const int kForgetsCrewOnFork =
    ::pthread_atfork(nullptr, nullptr, [] { process_crew.store(nullptr); });
#endif

/// Without a lock, which a fork could leave held.
template <class T>
T& existing_or_new(std::atomic<T*>& place) {
  T* existing = place.load();
  if (existing != nullptr) {
    return *existing;
  }
  auto made = std::make_unique<T>();
  return place.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace

bool Helper::hire(Team& team, int worker) {
  if (is_hired_.load(std::memory_order_relaxed) || is_hired_.exchange(true)) {
    return false;
  }
  team_ = &team;
  worker_ = worker;
  if (!has_thread_.load(std::memory_order_relaxed)) {
    is_asleep_ = true;  // so that each team tries once to start it
  }
  bedtime_.store(Clock::time_point::max(), std::memory_order_relaxed);
  return true;
}

void Helper::dismiss(Clock::time_point bedtime) {
  bedtime_.store(bedtime, std::memory_order_relaxed);
  is_hired_.store(false, std::memory_order_release);
}

void Helper::rouse() {
  {
    const std::lock_guard lock(mutex_);
    is_asleep_ = false;
    if (!has_thread_) {
      try {
        std::thread([this] { serve(); }).detach();
        has_thread_ = true;
      } catch (const std::exception&) {
        // The system allows no more threads, so the others will do this one's pieces.
      }
    }
  }
  alarm_.notify_one();
}

void Helper::serve() {
  become_helper_thread();
  while (true) {
    if (!await_pieces()) {
      sleep();
    } else if (const std::optional<int> piece = seat_.take()) {
      team_->assist(worker_, *piece);
      seat_.leave();
    }
  }
}

bool Helper::await_pieces() const {
  const Clock::time_point last_hope = Clock::now() + kPatience;
  while (!spin_until([this] { return seat_.has_pieces(); })) {
    if (Clock::now() > std::min(last_hope, bedtime_.load(std::memory_order_relaxed))) {
      return false;
    }
    std::this_thread::yield();
  }
  return true;
}

void Helper::sleep() {
  std::unique_lock lock(mutex_);
  is_asleep_ = true;
  if (seat_.has_pieces()) {
    is_asleep_ = false;
  }
  alarm_.wait(lock, [this] { return !is_asleep_; });
}

Crew& Crew::of_this_process() {
  return existing_or_new(process_crew);
}

Helper& Crew::helper_after(Helper* previous) {
  return existing_or_new(previous != nullptr ? previous->next_ : first_);
}

}  // namespace tenon::cpu
