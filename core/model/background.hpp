// A session's asynchronous runs.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/model/session.hpp"

namespace tenon {

/// One run at a time. No thread idles between runs, so there is none for a fork to lose.
class Background {
 public:
  struct Request {
    std::vector<size_t> outputs;
    tenon_done_fn done = nullptr;
    void* user = nullptr;
  };

  explicit Background(Session& session) : session_(session) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  /// Cancels the run, and sees its `done` through. A `done` may be the caller.
  ~Background();

  /// From `start` until just before the run's `done`.
  bool is_busy() const { return is_busy_.load(std::memory_order_acquire); }

  /// It never waits for a `done`: the run begins when that has returned.
  void start(Request request);
  /// Returns after the last `done`, and throws the error of a run that had none.
  void wait();
  /// So that a later run does not report it.
  void forget_error() { unreported_.reset(); }

 private:
  bool is_on_own_thread() const;
  void work();
  /// False if none was left. This object may be gone on return.
  bool run_next();
  std::optional<Request> take_next();
  void join();

  Session& session_;
  std::atomic<bool> is_busy_ = false;
  std::unique_ptr<tenon_error, decltype(&destroy_error)> unreported_{nullptr, destroy_error};

  std::mutex mutex_;
  std::thread thread_;
  std::optional<Request> next_;
  /// Whether the thread will look at `next_` again.
  bool is_working_ = false;
  bool is_closed_ = false;
};

}  // namespace tenon
