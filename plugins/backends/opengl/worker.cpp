#include "opengl/worker.hpp"

#include <chrono>
#include <system_error>
#include <utility>

#include "tenon/common.hpp"

namespace tenon::opengl {

Worker::Worker() {
  try {
    thread_ = std::thread([this] { serve(); });
  } catch (const std::system_error& error) {
    throw Error(TENON_ERROR_OUT_OF_MEMORY,
                std::string("could not start the context's thread: ") + error.what());
  }
}

Worker::~Worker() {
  announce(State::kStopped);
  thread_.join();
}

void Worker::call(const std::function<void()>& task) {
  if (std::this_thread::get_id() == thread_.get_id()) {
    return task();
  }
  const std::lock_guard turn(turn_);
  task_ = &task;
  announce(State::kBusy);
  wait_while(State::kBusy);
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void Worker::serve() {
  for (wait_while(State::kIdle); state_ == State::kBusy; wait_while(State::kIdle)) {
    try {
      (*task_)();
    } catch (...) {
      failure_ = std::current_exception();
    }
    announce(State::kIdle);
  }
}

void Worker::announce(State state) {
  {
    const std::lock_guard lock(sleep_);
    state_ = state;
  }
  changed_.notify_all();
}

void Worker::wait_while(State state) {
  using Clock = std::chrono::steady_clock;
  // The worker waits for the next step of a run; a caller, for the GPU.
  const std::chrono::microseconds polling_time(state == State::kIdle ? 500 : 3000);
  const Clock::time_point deadline = Clock::now() + polling_time;
  while (polls_ && Clock::now() < deadline) {
    if (state_ != state) {
      return;
    }
  }
  std::unique_lock lock(sleep_);
  changed_.wait(lock, [&] { return state_ != state; });
}

}  // namespace tenon::opengl
