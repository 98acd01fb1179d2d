#include "core/model/background.hpp"

#include <system_error>
#include <utility>

namespace tenon {
namespace {

thread_local const Background* working_for = nullptr;

}  // namespace

bool Background::is_on_own_thread() const {
  return working_for == this;
}

void Background::start(Request request) {
  if (!is_on_own_thread()) {
    join();
  }
  const std::scoped_lock lock(mutex_);
  if (is_closed_) {
    fail(TENON_ERROR_CANCELLED, "the session is being destroyed");
  }
  if (!is_on_own_thread()) {
    try {
      thread_ = std::thread(&Background::work, this);  // it waits for the lock
    } catch (const std::system_error& error) {
      fail(TENON_ERROR_OUT_OF_MEMORY, "cannot start a thread for the run: {}", error.what());
    }
  }
  forget_error();
  session_.workspace().forget_cancel();
  next_ = std::move(request);
  is_busy_.store(true, std::memory_order_release);
}

std::optional<Background::Request> Background::take_next() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(next_, std::nullopt);
}

void Background::work() {
  working_for = this;
  while (const std::optional<Request> request = take_next()) {
    tenon_error* error = guarded([&] { session_.run(request->outputs); });
    if (request->done == nullptr) {
      unreported_.reset(error);
    }
    is_busy_.store(false, std::memory_order_release);
    if (request->done != nullptr) {
      request->done(request->user, error);
    }
  }
  if (const Owner owner = std::move(deferred_owner_)) {
    thread_.detach();
  }
}

void Background::join() {
  if (thread_.joinable()) {
    thread_.join();
  }
}

void Background::wait() {
  if (!is_on_own_thread()) {
    join();
    check(unreported_.release());
  }
}

void Background::close(Owner owner) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    session_.workspace().cancel();
  }
  if (is_on_own_thread()) {
    deferred_owner_ = std::move(owner);
  } else {
    join();
  }
}

}  // namespace tenon
