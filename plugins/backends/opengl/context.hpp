// A context, and the one way to call into it from any thread.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "opengl/driver.hpp"

namespace tenon::opengl {

class Context {
 public:
  using Work = std::function<void(const Gl&)>;

  virtual ~Context() = default;

  const Driver& driver() const { return driver_; }

  /// Calls `work` with the context current, perhaps on another thread, and throws what it threw or
  /// what OpenGL reported. `action` completes "could not ...". Calls may nest.
  ///
  /// `work` finds any state, and may change the program, the bindings of storage buffers, uniform
  /// buffer 0 and the two copy targets. All else it must put back; see saved_state.hpp.
  void run(const char* action, const Work& work);

  /// Deletes objects: now if this thread can reach the context, and otherwise in the next `run`.
  template <class Deletion>
  void discard(Deletion deletion) noexcept {
    try {
      if (is_reachable()) {
        run("delete objects", std::cref(deletion));
      } else {
        const std::lock_guard lock(discarded_mutex_);
        discarded_.emplace_back(std::move(deletion));
      }
    } catch (const std::exception&) {
      // The objects go with the context.
    }
  }

 protected:
  virtual bool is_reachable() const = 0;
  virtual void enter(const std::function<void()>& task) = 0;

  Driver driver_;

 private:
  void delete_discarded();

  std::atomic<bool> is_lost_ = false;
  std::mutex discarded_mutex_;
  std::vector<Work> discarded_;
};

}  // namespace tenon::opengl
