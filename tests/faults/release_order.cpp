// The handles of the C API, released in every order. The C++ classes would hold on to each other.
#include <algorithm>
#include <future>
#include <random>

#include "tenon/graph.h"
#include "tests/faults/scenario.hpp"
#include "tests/faults/subject.hpp"

namespace stress {
namespace {

using tenon::handles::call;
using tenon::handles::check;

/// What the session is doing at each release.
enum class Flight { kNone, kSubmitted, kAsynchronous, kEndlessRun, kCount };

class Handles {
 public:
  Handles(const Conditions& conditions, Flight flight)
      : flight_(flight),
        options_(conditions.options()),
        runtime_(call<tenon_runtime*>(tenon_runtime_create, options_->raw())),
        builder_(call<tenon_builder*>(tenon_builder_create, runtime_)),
        model_(call<tenon_model*>(tenon_model_load_memory, runtime_, subject_file().data(),
                                  subject_file().size(), options_->raw())),
        session_(call<tenon_session*>(tenon_session_create, model_)) {
    const tenon_tensor rows = problem_.rows().raw();
    input_ = call<tenon_value*>(tenon_value_allocate_on, runtime_, conditions.backend.c_str(),
                                rows.dtype, rows.rank, rows.dims);
    check(tenon_value_write(input_, 0, rows.data, problem_.rows().bytes()));
    check(tenon_session_set_input(session_, Problem::kRowsInput, input_));
    set_trips(problem_);
    check(tenon_session_run(session_, nullptr, 0));
    output_ = call<tenon_value*>(tenon_session_output, session_, 0);
  }

  void take_off() {
    if (session_ == nullptr || flight_ == Flight::kNone) {
      return;
    }
    set_trips(flight_ == Flight::kEndlessRun ? endless_ : problem_);
    check(flight_ == Flight::kSubmitted
              ? tenon_session_submit(session_, nullptr, 0, nullptr, nullptr)
              : tenon_session_run_async(session_, nullptr, 0, nullptr, nullptr));
  }

  void release(char initial) {
    if (initial == 'o') {
      options_.reset();
    } else if (initial == 'r') {
      tenon_runtime_destroy(runtime_);
    } else if (initial == 'b') {
      const tenon_tensor rows = problem_.rows().raw();
      call<tenon_id>(tenon_builder_add_constant, builder_, "rows", &rows);
      tenon_builder_destroy(builder_);
    } else if (initial == 'm') {
      tenon_model_destroy(model_);
    } else if (initial == 's') {
      tenon_session_destroy(std::exchange(session_, nullptr));
    } else {
      problem_.check(call<tenon_tensor>(tenon_value_view, output_));
      tenon_value_destroy(output_);
      tenon_value_destroy(input_);
    }
  }

  void land() {
    if (session_ == nullptr) {
      return;
    }
    if (flight_ == Flight::kEndlessRun) {
      tenon_session_cancel(session_);
      expect(code_of([&] { check(tenon_session_wait(session_)); }) == TENON_ERROR_CANCELLED,
             "the endless run ended otherwise");
      return;
    }
    check(flight_ == Flight::kNone ? tenon_session_run(session_, nullptr, 0)
                                   : tenon_session_wait(session_));
    problem_.check(call<tenon_tensor>(tenon_session_output_view, session_, 0));
  }

 private:
  void set_trips(Problem& problem) {
    check(tenon_session_set_input(session_, Problem::kTripsInput,
                                  tenon::Value::wrap(problem.trips()).raw()));
  }

  Flight flight_;
  Problem problem_{9};
  Problem endless_{9, 0, kEndless};
  std::optional<tenon::Options> options_;
  tenon_runtime* runtime_;
  tenon_builder* builder_;
  tenon_model* model_;
  tenon_session* session_;
  tenon_value* input_ = nullptr;
  tenon_value* output_ = nullptr;
};

/// The sample has each order of the four that hold the backend's objects.
bool is_in_sample(const std::string& order) {
  return order[1] == 'o' && order[4] == 'b';
}

void every_order(const Conditions& conditions) {
  std::minstd_rand random;
  std::string order = "bmorsv";  // builder, model, options, runtime, session, values
  do {
    if (!conditions.thorough && !is_in_sample(order)) {
      continue;
    }
    Handles handles(conditions, static_cast<Flight>(random() % static_cast<int>(Flight::kCount)));
    for (const char next : order) {
      handles.take_off();
      const std::launch where = random() % 2 == 0 ? std::launch::async : std::launch::deferred;
      std::async(where, [&] { handles.release(next); }).get();
      handles.land();
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

const Scenario kReleaseScenario{"release-order", every_order};

}  // namespace
}  // namespace stress
