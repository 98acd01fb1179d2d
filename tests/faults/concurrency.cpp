// Many threads at once. These are the scenarios that ThreadSanitizer watches.
#include <array>
#include <atomic>
#include <future>
#include <latch>
#include <mutex>
#include <thread>

#include "tests/faults/scenario.hpp"
#include "tests/faults/subject.hpp"

namespace stress {
namespace {

using tenon::Model;
using tenon::Runtime;
using tenon::Session;

constexpr int kThreads = 8;
/// More than a session keeps bound. The last is enough for the cpu backend to use its helpers.
constexpr std::array<int64_t, 6> kRowCounts{1, 2, 5, 16, 33, 1500};

/// They start together.
void on_all_threads(const std::function<void(int thread)>& work) {
  std::latch start(kThreads);
  std::array<std::future<void>, kThreads> results;
  for (int thread = 0; thread < kThreads; ++thread) {
    results[thread] = std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      work(thread);
    });
  }
  for (std::future<void>& result : results) {
    result.get();
  }
}

/// Repeats `disturb` on another thread for as long as `work` takes.
void beside(const std::function<void()>& disturb, const std::function<void()>& work) {
  std::future<void> working = std::async(std::launch::async, work);
  do {
    disturb();
  } while (working.wait_for(std::chrono::microseconds(200)) != std::future_status::ready);
  working.get();
}

Problem problem_for(int thread, int round) {
  return Problem(kRowCounts[(thread + round / 2) % kRowCounts.size()], 13 * thread + round,
                 round % 3);
}

Model load_subject(const Conditions& conditions) {
  return Runtime(conditions.options()).load(subject_file());
}

void shared_model(const Conditions& conditions) {
  const Model model = load_subject(conditions);
  on_all_threads([&](int thread) {
    Session session(model);
    session.set_profiling(thread == 0);
    for (int round = 0; round < (conditions.thorough ? 200 : 14); ++round) {
      problem_for(thread, round).solve(session);
    }
    expect(!model.describe().empty(), "the model has no description");
  });
}

/// Nothing is started or loaded before the threads ask for it.
void shared_runtime(const Conditions& conditions) {
  int messages = 0;  // not atomic: calls come one at a time
  tenon::Options options = conditions.options();
  options.set_log([&messages](tenon_log_level, std::string_view text) {
    messages += text.find("absent") != text.npos ? 1 : 0;
  });
  const Runtime runtime(options);
  on_all_threads([&](int thread) {
    expect(!runtime.why_unavailable(conditions.backend), "the backend did not start");
    Session session(runtime.load(subject_file(), {{"absent.key", "1"}}));
    problem_for(thread, 1).solve(session);
  });
  expect(messages == kThreads, "expected a warning from each load");
}

void own_runtimes(const Conditions& conditions) {
  on_all_threads([&](int thread) {
    Session session(load_subject(conditions));
    problem_for(thread, 1).solve(session);
  });
}

/// Each thread checks and releases what another has computed, while that one runs on.
void travelling_values(const Conditions& conditions) {
  const Model model = load_subject(conditions);
  std::mutex mutex;
  std::optional<std::pair<Problem, tenon::Value>> in_transit;
  on_all_threads([&](int thread) {
    Session session(model);
    for (int round = 0; round < 8; ++round) {
      const Problem problem(5, 13 * thread + round);
      problem.feed(session);
      session.run();
      std::optional parcel = std::pair(problem, session.output(0));
      {
        const std::lock_guard lock(mutex);
        parcel.swap(in_transit);
      }
      if (parcel) {
        parcel->first.check(parcel->second.view());
      }
    }
  });
}

void trim_beside_runs(const Conditions& conditions) {
  Runtime runtime(conditions.options());
  const Model model = runtime.load(subject_file());
  const auto work = [&](int thread) {
    Session session(thread % 4 == 0 ? runtime.load(subject_file()) : model);
    for (int round = 0; round < 4; ++round) {
      const Problem problem = problem_for(thread, round);
      problem.feed(session);
      session.submit();
      if ((thread + round) % 2 == 0) {
        session.trim();
      }
      problem.check(session.output(0).view());
    }
  };
  beside([&] { runtime.trim(); }, [&] { on_all_threads(work); });
}

void cancel_from_another_thread(const Conditions& conditions) {
  Session session(load_subject(conditions));
  Problem(3, 0, kEndless).feed(session);
  const auto run = [&] {
    expect(code_of([&] { session.run(); }) == TENON_ERROR_CANCELLED, "the run was not cancelled");
  };
  beside([&] { session.cancel(); }, run);
  Problem(3).solve(session);
}

void cancel_asynchronous_runs(const Conditions& conditions) {
  const Model model = load_subject(conditions);
  on_all_threads([&](int thread) {
    Session session(model);
    const Problem problem(3, thread);
    problem.feed(session);
    session.cancel();  // before: it does not concern this run
    session.run_async();
    session.wait();
    session.cancel();  // after: the result stays
    problem.check(session.output_view(0));

    Problem(3, thread, kEndless).feed(session);
    session.run_async();
    expect(code_of([&] { session.run(); }) == TENON_ERROR_INVALID_ARGUMENT,
           "a busy session took another run");
    std::this_thread::sleep_for(thread * std::chrono::milliseconds(10));
    session.cancel();
    expect(code_of([&] { session.wait(); }) == TENON_ERROR_CANCELLED, "the run was not cancelled");
    expect(code_of([&] { session.output_view(0); }) != 0, "a cancelled run left an output");
    problem.solve(session);
  });
}

/// Each `done` checks its run and starts the next, and the last destroys the session.
class Relay {
 public:
  Relay(const Model& model, int thread) : session_(model), thread_(thread) {}

  void run() {
    std::future<void> finished = finished_->get_future();
    start();
    finished.get();
  }

 private:
  static constexpr int kRounds = 5;

  void start() {
    problem_for(thread_, round_).feed(*session_);
    session_->run_async([this, finished = finished_](const std::exception_ptr& failure) {
      try {
        if (!go_on(failure)) {
          finished->set_value();
        }
      } catch (...) {
        finished->set_exception(std::current_exception());
      }
    });
  }

  bool go_on(const std::exception_ptr& failure) {
    if (failure) {
      std::rethrow_exception(failure);
    }
    problem_for(thread_, round_).check(session_->output_view(0));
    if (++round_ == kRounds) {
      session_.reset();
      return false;
    }
    start();
    return true;
  }

  std::optional<Session> session_;
  int thread_;
  int round_ = 0;
  std::shared_ptr<std::promise<void>> finished_ = std::make_shared<std::promise<void>>();
};

void relayed_runs(const Conditions& conditions) {
  const Model model = load_subject(conditions);
  on_all_threads([&](int thread) { Relay(model, thread).run(); });
}

const Scenario kConcurrentScenarios[] = {
    {"threads/shared-runtime", shared_runtime},
    {"threads/shared-model", shared_model},
    {"threads/own-runtimes", own_runtimes},
    {"threads/travelling-values", travelling_values},
    {"threads/trim", trim_beside_runs},
    {"threads/cancel", cancel_from_another_thread},
    {"threads/cancel-asynchronous", cancel_asynchronous_runs},
    {"threads/relay", relayed_runs},
};

}  // namespace
}  // namespace stress
