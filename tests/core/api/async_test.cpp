// Asynchronous runs, on a model whose first node waits at a gate that the test opens.
#include <algorithm>
#include <catch2/catch.hpp>
#include <future>
#include <latch>
#include <semaphore>

#include "tenon/graph.hpp"
#include "tenon/plugin.hpp"

namespace async_test {

using Catch::Contains;
using tenon::api::Session;
using Numbers = std::vector<float>;

/// Passes its input on, once it has a ticket. It refuses a negative first element.
struct Gate {
  static constexpr const char* kDomain = "test";
  static constexpr const char* kName = "Gate";
  static inline std::counting_semaphore<> tickets{0};

  static tenon::plugin::Signature signature() { return {}; }
  static void run(const tenon::plugin::Call& call) {
    tickets.acquire();
    const std::span input = call.input(0).elements<const float>();
    if (input.front() < 0) {
      throw tenon::Error(TENON_ERROR_INVALID_ARGUMENT, "the gate takes no debts");
    }
    std::copy(input.begin(), input.end(), call.output().elements<float>().begin());
  }
};

/// y = 2x
struct Gated {
  Gated() {
    while (Gate::tickets.try_acquire()) {
    }
    tenon::Options options{{"runtime.backends", "cpu"}, {"runtime.cache_dir", "test-cache"}};
    options.ignore_environment().add_plugin(
        [](const tenon_host* host) { return tenon::plugin::describe<Gate>(host, "1.0"); });
    tenon::api::Builder builder{tenon::api::Runtime(options)};
    const tenon_id input = builder.input("x", tenon::DType::kFloat32, {2});
    const tenon_id passed = builder.add("test::Gate", {input});
    builder.set_outputs({{"y", builder.add("Add", {passed, passed})}});
    session = std::make_unique<Session>(builder.build());
    session->set_input("x", tenon::api::Value::wrap(x, {2}));
  }

  Numbers y() const {
    const std::span elements = session->output_view("y").elements<float>();
    return {elements.begin(), elements.end()};
  }

  Numbers x{1, 2};
  std::unique_ptr<Session> session;
};

/// 0 for success.
tenon_code code_of(const std::exception_ptr& failure) {
  try {
    if (failure) {
      std::rethrow_exception(failure);
    }
    return 0;
  } catch (const tenon::Error& error) {
    return error.code();
  }
}

TEST_CASE_METHOD(Gated, "an asynchronous run returns at once, and keeps the session to itself") {
  session->run_async();
  const auto refusal = Contains("asynchronous run");
  CHECK_THROWS_WITH(session->run(), refusal);
  CHECK_THROWS_WITH(session->run_async(), refusal);
  CHECK_THROWS_WITH(session->input_view("x"), refusal);
  CHECK_THROWS_WITH(session->output_view("y"), refusal);
  CHECK_THROWS_WITH(session->trim(), refusal);
  CHECK_THROWS_WITH(session->set_profiling(true), refusal);
  CHECK_THROWS_WITH(session->counters(), refusal);
  Gate::tickets.release();
  session->wait();
  CHECK(y() == Numbers{2, 4});
}

TEST_CASE_METHOD(Gated, "an error goes once, to done or else to wait") {
  x[0] = -1;
  Gate::tickets.release(3);
  session->run_async();
  CHECK_THROWS_WITH(session->wait(), Contains("takes no debts"));
  CHECK_NOTHROW(session->wait());

  tenon_code code = 0;
  session->run_async([&code](const auto& failure) { code = code_of(failure); });
  CHECK_NOTHROW(session->wait());
  CHECK(code == TENON_ERROR_INVALID_ARGUMENT);

  x[0] = 3;
  session->run();
  CHECK(y() == Numbers{6, 4});
}

TEST_CASE_METHOD(Gated, "a cancel counts from the return of run_async, and for that run only") {
  session->run_async();
  session->cancel();
  Gate::tickets.release(2);
  CHECK_THROWS_WITH(session->wait(), Contains("cancelled"));

  session->cancel();
  session->run_async();
  session->wait();
  CHECK(y() == Numbers{2, 4});
}

TEST_CASE_METHOD(Gated, "done may read the outputs and start the next run") {
  Gate::tickets.release(4);
  Numbers seen;
  const tenon::DoneFunction step = [&](const std::exception_ptr& /*failure*/) {
    x[0] = y()[0];
    seen.push_back(x[0]);
    if (seen.size() < 4) {
      session->run_async(step);
    }
  };
  session->run_async(step);
  session->wait();
  CHECK(seen == Numbers{2, 4, 8, 16});
}

TEST_CASE_METHOD(Gated, "a cancel between two runs of a chain ends the second") {
  Gate::tickets.release(2);
  tenon_code code = 0;
  session->run_async([&](const std::exception_ptr& /*failure*/) {
    session->cancel();
    session->run_async([&code](const auto& failure) { code = code_of(failure); });
  });
  session->wait();
  CHECK(code == TENON_ERROR_CANCELLED);
}

TEST_CASE("the dones of two sessions may start each other's runs") {
  const Gated left;
  const Gated right;
  Gate::tickets.release(4);
  std::latch both_in_done(2);
  std::latch both_started(2);
  const auto then_start = [&](const Gated& other) {
    return [&, next = other.session.get()](const std::exception_ptr& /*failure*/) {
      both_in_done.arrive_and_wait();
      next->run_async();
      both_started.count_down();
    };
  };
  left.session->run_async(then_start(right));
  right.session->run_async(then_start(left));
  both_started.wait();
  for (const Gated* each : {&left, &right}) {
    each->session->wait();
    CHECK(each->y() == Numbers{2, 4});
  }
}

/// Starts one run after another, until one of them fails.
struct Chain {
  static void TENON_CALL go_on(void* user, tenon_error* error) {
    Chain& chain = *static_cast<Chain*>(user);
    Gate::tickets.release();
    if (error == nullptr) {
      error = tenon_session_run_async(chain.session, nullptr, 0, go_on, user);
    }
    if (error != nullptr) {
      chain.end = tenon_error_code(error);
      tenon_error_destroy(error);
    }
  }

  tenon_session* session;
  tenon_code end = 0;
};

TEST_CASE_METHOD(Gated, "destroying a session ends a chain of runs, and done hears of it") {
  Chain chain{session->raw()};
  Chain::go_on(&chain, nullptr);
  session.reset();
  CHECK(chain.end == TENON_ERROR_CANCELLED);
}

TEST_CASE_METHOD(Gated, "done may destroy the session, even with another run queued") {
  const auto second = std::make_shared<std::promise<tenon_code>>();
  session->run_async([this, second](const std::exception_ptr& /*failure*/) {
    session->run_async([second](const auto& failure) { second->set_value(code_of(failure)); });
    session.reset();
  });
  Gate::tickets.release(2);
  CHECK(second->get_future().get() == TENON_ERROR_CANCELLED);
}

TEST_CASE_METHOD(Gated, "trimming frees the session's memory, but not its inputs and outputs") {
  Gate::tickets.release(2);
  session->run();
  CHECK(session->counters().reserved_bytes > 0);
  session->trim();
  CHECK(session->counters().reserved_bytes == 0);
  CHECK(y() == Numbers{2, 4});

  x[1] = 5;
  session->run();
  CHECK(y() == Numbers{2, 10});
}

}  // namespace async_test
