#include "webnn/timeline.hpp"

#include <future>

namespace tenon::webnn {

Timeline::~Timeline() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  posted_.notify_one();
  thread_.join();
}

void Timeline::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  posted_.notify_one();
}

void Timeline::call(const std::function<void()>& job) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::cref(job));
  std::future<void> done = task->get_future();
  post([task] { (*task)(); });
  done.get();
}

void Timeline::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [this] { return !jobs_.empty() || is_closed_; });
    if (jobs_.empty()) {
      return;
    }
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace tenon::webnn
