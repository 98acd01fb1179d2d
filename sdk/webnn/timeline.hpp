// A thread that does a context's work in the order in which it was asked for.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace tenon::webnn {

class Timeline {
 public:
  Timeline() : thread_([this] { work(); }) {}
  /// Finishes the jobs first, so no job may own the timeline.
  ~Timeline();

  /// The job must not throw.
  void post(std::function<void()> job);
  /// Waits for the job, and throws what it threw.
  void call(const std::function<void()>& job);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> jobs_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace tenon::webnn
