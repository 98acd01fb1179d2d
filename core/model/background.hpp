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
  /// Whatever holds both the session and this object.
  using Owner = std::unique_ptr<void, void (*)(void*)>;

  explicit Background(Session& session) : session_(session) {}

  /// From `start` until just before the run's `done`.
  bool is_busy() const { return is_busy_.load(std::memory_order_acquire); }

  /// A run that a `done` starts begins when that has returned.
  void start(Request request);
  /// Returns after the last `done`, and throws the error of a run that had none.
  void wait();
  /// So that a later run does not report it.
  void forget_error() { unreported_.reset(); }
  /// Cancels the run, and lets `owner` go after the last `done`, which may be the caller.
  void close(Owner owner) noexcept;

 private:
  bool is_on_own_thread() const;
  void work();
  std::optional<Request> take_next();
  void join();

  Session& session_;
  std::atomic<bool> is_busy_ = false;
  std::unique_ptr<tenon_error, decltype(&destroy_error)> unreported_{nullptr, destroy_error};
  Owner deferred_owner_{nullptr, nullptr};

  std::mutex mutex_;
  std::thread thread_;
  std::optional<Request> next_;
  bool is_closed_ = false;
};

}  // namespace tenon
