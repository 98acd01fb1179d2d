#include "os/exit.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace tenon::os {
namespace {

std::atomic<ExitHandler> exit_handler = nullptr;
std::atomic<pid_t> registrant = 0;
thread_local bool is_withdrawing = false;

void call_exit_handler() {
  if (!is_withdrawing) {
    exit_handler.load()(registrant != ::getpid());
  }
}

}  // namespace

void call_first_at_exit(ExitHandler handler) noexcept {
  registrant = ::getpid();
  [[maybe_unused]] const bool is_new = exit_handler.exchange(handler) == nullptr;
#ifndef __GLIBC__
  if (is_new) {
    std::atexit(call_exit_handler);
  }
#endif
  renew_exit_handler();
}

void renew_exit_handler() noexcept {
#ifdef __GLIBC__
  if (exit_handler == nullptr) {
    return;
  }
  // Finalising an owner is the only way to take its entry off the list, which would else grow.
  void* const owner = &exit_handler;
  is_withdrawing = true;
  abi::__cxa_finalize(owner);
  is_withdrawing = false;
  abi::__cxa_atexit([](void*) { call_exit_handler(); }, nullptr, owner);
#endif
}

}  // namespace tenon::os
