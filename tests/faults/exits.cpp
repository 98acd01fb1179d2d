// The process ends with sessions alive. Each scenario needs a process of its own.
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <thread>

#include "tests/faults/scenario.hpp"
#include "tests/faults/subject.hpp"

namespace stress {
namespace {

using tenon::Runtime;
using tenon::Session;

/// Made before main, so destroyed after all that Tenon and the drivers have registered.
struct LastRites {
  LastRites() = default;
  LastRites(const LastRites&) = delete;
  LastRites& operator=(const LastRites&) = delete;
  ~LastRites() {
    if (action) {
      action();
    }
  }

  std::optional<Runtime> runtime;
  std::optional<Session> session;
  std::function<void()> action;
} last_rites;

/// Returns whether the backend still works. One whose driver has gone says so.
template <class Action>
bool while_exiting(Action action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).find("the process is exiting") == std::string_view::npos) {
      std::printf("FAILED: %s\n", error.what());
      std::fflush(stdout);
      std::_Exit(1);
    }
    return false;
  }
}

Session session_in_use(const Runtime& runtime) {
  Session session(runtime.load(subject_file()));
  Problem(3).solve(session);
  return session;
}

/// Gives the threads that are still running the time to trip over what has been destroyed.
void linger() {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

void leave_work_on_the_device(const Conditions& conditions) {
  static auto* const session = new Session(Runtime(conditions.options()).load(subject_file()));
  Problem(2000, 0, 10).feed(*session);
  session->submit();
  last_rites.action = linger;
}

void use_a_static_session(const Conditions& conditions) {
  last_rites.runtime.emplace(conditions.options());
  last_rites.session = session_in_use(*last_rites.runtime);
  last_rites.action = [&conditions] {
    while_exiting([] { Problem(7).solve(*last_rites.session); });
    while_exiting([] { session_in_use(*last_rites.runtime); });
    while_exiting([&] { session_in_use(Runtime(conditions.options())); });
  };
}

void leave_a_static_session_running(const Conditions& conditions) {
  last_rites.session = session_in_use(Runtime(conditions.options()));
  Problem(3, 0, kEndless).feed(*last_rites.session);
  last_rites.session->run_async();
  last_rites.action = linger;
}

/// Loads and runs at new shapes for as long as it can. `started` counts down after the first run.
[[noreturn]] void keep_working(const Runtime& runtime, std::latch& started) {
  while_exiting([&] {
    session_in_use(runtime);
    started.count_down();
    for (int64_t rows = 1;; ++rows) {
      Session session = session_in_use(runtime);
      Problem(rows).solve(session);
    }
  });
  while (true) {
    linger();
  }
}

void leave_threads_working(const Conditions& conditions) {
  constexpr int kWorkers = 3;
  static auto* const started = new std::latch(kWorkers);
  const Runtime runtime(conditions.options());
  for (int worker = 0; worker < kWorkers; ++worker) {
    std::thread([runtime] { keep_working(runtime, *started); }).detach();
  }
  started->wait();
  last_rites.action = linger;
}

void exit_from_another_thread(const Conditions& conditions) {
  last_rites.action = linger;
  std::latch started(1);
  std::thread([&started] {
    started.wait();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is the point
  }).detach();
  keep_working(Runtime(conditions.options()), started);
}

const Scenario kExitScenarios[] = {
    {"exit/submitted-run", leave_work_on_the_device},
    {"exit/static-session", use_a_static_session},
    {"exit/asynchronous-run", leave_a_static_session_running},
    {"exit/working-threads", leave_threads_working},
    {"exit/from-a-thread", exit_from_another_thread},
};

}  // namespace
}  // namespace stress
