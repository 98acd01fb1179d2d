#include "core/model/background.hpp"

#include <system_error>
#include <utility>

namespace tenon {
namespace {

/// Null again once a `done` has destroyed it.
thread_local const Background* working_for = nullptr;

}  // namespace

Background::~Background() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    session_.workspace().cancel();
  }
  if (is_on_own_thread()) {
    run_next();
    thread_.detach();
    working_for = nullptr;
  }
  join();
}

bool Background::is_on_own_thread() const {
  return working_for == this;
}

void Background::start(Request request) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) {
    fail(TENON_ERROR_CANCELLED, "the session is being destroyed");
  }
  if (!is_working_) {
    join();
    try {
      thread_ = std::thread(&Background::work, this);  // it waits for the lock
    } catch (const std::system_error& error) {
      fail(TENON_ERROR_OUT_OF_MEMORY, "cannot start a thread for the run: {}", error.what());
    }
    is_working_ = true;
  }
  forget_error();
  // A cancel that falls between two runs of a chain is meant for the next one.
  if (!is_on_own_thread()) {
    session_.workspace().forget_cancel();
  }
  next_ = std::move(request);
  is_busy_.store(true, std::memory_order_release);
}

std::optional<Background::Request> Background::take_next() {
  const std::scoped_lock lock(mutex_);
  is_working_ = next_.has_value();
  return std::exchange(next_, std::nullopt);
}

bool Background::run_next() {
  const std::optional<Request> request = take_next();
  if (!request) {
    return false;
  }
  tenon_error* error = guarded([&] { session_.run(request->outputs); });
  if (error != nullptr && error->code == TENON_ERROR_CANCELLED) {
    session_.workspace().forget_cancel();
  }
  if (request->done == nullptr) {
    unreported_.reset(error);
  }
  is_busy_.store(false, std::memory_order_release);
  if (request->done != nullptr) {
    request->done(request->user, error);
  }
  return true;
}

void Background::work() {
  working_for = this;
  while (working_for != nullptr && run_next()) {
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

}  // namespace tenon
