// What plugin.h promises and demands, tried on a few graphs that the backend takes.
#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "tools/cli/conform/cases.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr size_t kContractThreads = 4;
constexpr size_t kContractRounds = 8;

/// A graph that the backend takes.
class Subject {
 public:
  Subject(const Harness& backend, Example taken)
      : harness(backend), example(std::move(taken)), trial(example, harness) {}

  /// Checking buffers would wait for every run, and so hide faults of timing and lifetime.
  Model load(size_t shape_cache = 0) const {
    return harness.load(trial.graph(), {.check_buffers = false, .shape_cache = shape_cache});
  }
  Model load_in(const Runtime& runtime) const {
    return harness.load(runtime, trial.graph(), {.check_buffers = false});
  }

  /// They repeat without end.
  const DataSet& data_set(size_t index) {
    return trial.data_sets()[index % trial.data_sets().size()];
  }
  void run_and_verify(Session& session, size_t index) {
    trial.verify(data_set(index), run_on(session, data_set(index).inputs));
  }
  void run_rounds(const Model& model, size_t first = 0) {
    Session session(model);
    for (size_t round = 0; round < kContractRounds; ++round) {
      run_and_verify(session, first + round);
    }
  }

  const Harness& harness;
  Example example;
  Trial trial;
};

std::vector<Value> output_values(Session& session) {
  std::vector<Value> values;
  for (size_t index = 0; index < session.model().outputs().size(); ++index) {
    values.push_back(session.output(index));
  }
  return values;
}

Arrays copies_of(const std::vector<Value>& values) {
  Arrays arrays;
  for (const Value& value : values) {
    arrays.push_back(Array::copy_of(value.view()));
  }
  return arrays;
}

void on_many_threads(const std::function<void(size_t thread)>& work) {
  std::array<std::future<void>, kContractThreads> results;
  for (size_t thread = 0; thread < results.size(); ++thread) {
    results[thread] = std::async(std::launch::async, work, thread);
  }
  for (std::future<void>& result : results) {
    result.get();
  }
}

Subject with_runs(const Subject& subject, std::vector<LetterSizes> runs) {
  Example example = subject.example;
  example.runs = std::move(runs);
  return {subject.harness, example};
}

void require_symbolic(const Subject& subject) {
  if (!subject.example.symbolic) {
    throw Declined("it takes no graph whose sizes can change");
  }
}

void repeated_runs(Subject& subject) {
  // New numbers each time, in the same memory.
  Subject same_shape = with_runs(subject, std::vector(3, subject.example.runs.back()));
  Session session(same_shape.load());
  Arrays inputs;
  for (const Array& input : same_shape.data_set(0).inputs) {
    inputs.emplace_back(input.dtype(), input.dims());
  }
  feed(session, inputs);
  for (const DataSet& data_set : same_shape.trial.data_sets()) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const std::span bytes = data_set.inputs[index].bytes();
      std::copy(bytes.begin(), bytes.end(), inputs[index].bytes().begin());
    }
    session.run();
    same_shape.trial.verify(data_set, outputs_of(session));
  }
}

void changing_shapes(Subject& subject) {
  require_symbolic(subject);
  // Bindings are used again from the cache, or else destroyed and made anew.
  for (const size_t shape_cache : {32, 1}) {
    subject.run_rounds(subject.load(shape_cache));
  }
}

void empty_tensors(Subject& subject) {
  require_symbolic(subject);
  const LetterSizes usual = subject.example.runs.back();
  LetterSizes none = usual;
  none.at(subject.example.first_letter) = 0;
  Subject emptied = with_runs(subject, {usual, none});
  emptied.run_rounds(emptied.load(), 1);
}

void unaligned_inputs(Subject& subject) {
  Session session(subject.load());
  for (const DataSet& data_set : subject.trial.data_sets()) {
    Arrays memory;
    for (const Array& input : data_set.inputs) {
      const int64_t shift = std::max(bits_of(input.dtype()) / 8, 1);
      memory.emplace_back(DType::kUint8, Dims{shift + std::ssize(input.bytes())});
      std::byte* start = memory.back().bytes().data() + shift;
      std::copy(input.bytes().begin(), input.bytes().end(), start);
      session.set_input(memory.size() - 1,
                        Value::wrap(TensorView(input.dtype(), input.view().dims(), start)));
    }
    session.run();
    subject.trial.verify(data_set, outputs_of(session));
  }
}

void kept_outputs(Subject& subject) {
  std::vector<std::vector<Value>> kept;
  Session session(subject.load());
  for (size_t round = 0; round < kContractRounds; ++round) {
    feed(session, subject.data_set(round).inputs);
    session.run();
    kept.push_back(output_values(session));
  }
  for (size_t round = 0; round < kContractRounds; ++round) {
    subject.trial.verify(subject.data_set(round), copies_of(kept[round]));
  }
}

void output_as_input(Subject& subject) {
  const DataSet& first = subject.data_set(1);
  if (type_text(first.inputs.at(0).view()) != type_text(first.outputs.at(0).view())) {
    throw Declined("its output cannot serve as its input");
  }
  const Model model = subject.load();
  Session producer(model);
  Session consumer(model);
  DataSet second = first;
  second.inputs[0] = run_on(producer, first.inputs)[0];
  second.outputs = run_once(subject.harness.load_reference(subject.trial.graph()), second.inputs);
  feed(consumer, first.inputs);
  consumer.set_input(0, producer.output(0));
  consumer.run();
  subject.trial.verify(second, outputs_of(consumer));
}

void unused_objects(Subject& subject) {
  subject.load();
  const Model model = subject.load();
  Session unused(model);
  Session unread(model);
  feed(unread, subject.data_set(0).inputs);
  unread.run();
  unused = Session(model);
  unread = Session(model);
  subject.run_rounds(model);
}

void release_order(Subject& subject) {
  for (const std::string_view order : {"rmsv", "vsmr", "smrv", "vrms", "mvrs", "srvm"}) {
    std::optional<Runtime> runtime = subject.harness.new_runtime();
    std::optional<Model> model = subject.load_in(*runtime);
    std::optional<Session> session(*model);
    feed(*session, subject.data_set(0).inputs);
    session->run();
    std::vector<Value> values = output_values(*session);
    for (const char next : order) {
      if (next == 'r') {
        runtime.reset();
      } else if (next == 'm') {
        model.reset();
      } else if (next == 's') {
        session.reset();
      } else {
        subject.trial.verify(subject.data_set(0), copies_of(values));
        values.clear();
      }
      if (session) {
        subject.run_and_verify(*session, 1);
      }
    }
  }
}

void interleaved_sessions(Subject& subject) {
  // Two of one model, one of another, and one of another instance of the backend.
  const Model model = subject.load();
  std::array sessions{Session(model), Session(model), Session(subject.load()),
                      Session(subject.load_in(subject.harness.new_runtime()))};
  for (size_t round = 0; round < 2; ++round) {
    for (size_t index = 0; index < sessions.size(); ++index) {
      feed(sessions[index], subject.data_set(round + index).inputs);
      sessions[index].run();
    }
    for (size_t index = 0; index < sessions.size(); ++index) {
      subject.trial.verify(subject.data_set(round + index), outputs_of(sessions[index]));
    }
  }
}

void concurrent_sessions(Subject& subject) {
  const Model model = subject.load();
  on_many_threads([&](size_t thread) { subject.run_rounds(model, thread); });
}

void concurrent_loads(Subject& subject) {
  on_many_threads([&](size_t thread) { subject.run_rounds(subject.load(), thread); });
}

void profiled_run(Subject& subject) {
  Session session(subject.load());
  session.set_profiling(true);
  subject.run_and_verify(session, 0);
  expect(!session.timings().empty(), "a profiled run recorded nothing");
  session.set_profiling(false);
  subject.run_and_verify(session, 0);
}

/// Cancels a session's runs for as long as it lives. Apple's C++ library long lacked std::jthread.
class Canceller {
 public:
  explicit Canceller(Session& session)
      : thread_([this, &session] {
          while (!stopped_) {
            session.cancel();
            std::this_thread::yield();
          }
        }) {}
  ~Canceller() {
    stopped_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

void cancelled_runs(Subject& subject) {
  Session session(subject.load());
  {
    const Canceller canceller(session);
    for (size_t round = 0; round < kContractRounds; ++round) {
      try {
        subject.run_and_verify(session, round);
      } catch (const Error& error) {
        expect(error.code() == TENON_ERROR_CANCELLED, error.what());
      }
    }
  }
  subject.run_and_verify(session, 0);
}

void asynchronous_runs(Subject& subject) {
  // A binding and a stream pass from thread to thread, and may be destroyed with work under way.
  Session session(subject.load());
  for (size_t round = 0; round < kContractRounds; ++round) {
    feed(session, subject.data_set(round).inputs);
    session.run_async();
    session.wait();
    subject.trial.verify(subject.data_set(round), outputs_of(session));
  }
  session.run_async();
}

void abandoned_runs(Subject& subject) {
  const Model model = subject.load();
  for (size_t round = 0; round < 2; ++round) {
    Session session(model);
    feed(session, subject.data_set(round).inputs);
    session.submit();
  }
  subject.run_rounds(model);
}

void trimmed_memory(Subject& subject) {
  Runtime runtime = subject.harness.new_runtime();
  const Model model = subject.load_in(runtime);
  on_many_threads([&](size_t thread) {
    Session session(model);
    for (size_t round = 0; round < kContractRounds / 2; ++round) {
      const DataSet& data_set = subject.data_set(thread + round);
      feed(session, data_set.inputs);
      session.run();
      session.trim();
      runtime.trim();
      subject.trial.verify(data_set, outputs_of(session));
    }
  });
}

struct Clause {
  const char* name;
  void (*check)(Subject&);
};

constexpr Clause kClauses[] = {
    {"repeated-runs", repeated_runs},
    {"changing-shapes", changing_shapes},
    {"empty-tensors", empty_tensors},
    {"unaligned-inputs", unaligned_inputs},
    {"kept-outputs", kept_outputs},
    {"output-as-input", output_as_input},
    {"unused-objects", unused_objects},
    {"release-order", release_order},
    {"interleaved-sessions", interleaved_sessions},
    {"concurrent-sessions", concurrent_sessions},
    {"concurrent-loads", concurrent_loads},
    {"profiled-run", profiled_run},
    {"cancelled-runs", cancelled_runs},
    {"asynchronous-runs", asynchronous_runs},
    {"abandoned-runs", abandoned_runs},
    {"trimmed-memory", trimmed_memory},
};

class Contract {
 public:
  Contract(SharedHarness harness, std::vector<Example> examples)
      : harness_(std::move(harness)), examples_(std::move(examples)) {
    std::stable_partition(examples_.begin(), examples_.end(),
                          [](const Example& example) { return example.symbolic; });
  }

  /// The first that it takes of any kind, the first with weights, and the first of several nodes.
  const std::vector<Example>& subjects() {
    if (!subjects_) {
      subjects_.emplace();
      for (const std::string_view part : {"/", "/weights/", "patterns/"}) {
        const auto found =
            std::find_if(examples_.begin(), examples_.end(), [&](const Example& one) {
              return one.name.find(part) != std::string::npos && is_taken(one);
            });
        if (found != examples_.end()) {
          subjects_->push_back(*found);
        }
      }
    }
    return *subjects_;
  }

  std::string check(const Clause& clause) {
    std::vector<std::string> checked;
    std::string reason = "it takes none of the kit's graphs";
    for (const Example& example : subjects()) {
      Subject subject(*harness_, example);
      try {
        subject.trial.data_sets();  // now, before any threads want them
        in_context("with " + example.name, [&] { clause.check(subject); });
        checked.push_back(example.name);
      } catch (const Declined& declined) {
        reason = declined.what();
      }
    }
    return checked.empty() ? throw Declined(reason) : "with " + join(checked, ", ");
  }

 private:
  bool is_taken(Example example) const {
    example.runs.resize(1);
    try {
      Subject(*harness_, example).load();
      return true;
    } catch (const std::runtime_error&) {
      return false;  // a failure to compile is reported by the example's own case
    }
  }

  SharedHarness harness_;
  std::vector<Example> examples_;
  std::optional<std::vector<Example>> subjects_;
};

}  // namespace

void add_contract_cases(Cases& cases, const SharedHarness& harness,
                        const std::vector<Example>& examples) {
  const std::string prefix = harness->backend() + "/contract/";
  const auto contract = std::make_shared<Contract>(harness, examples);
  const auto takes_something = [contract] {
    expect(!contract->subjects().empty(),
           "it declines, or fails to compile, every graph of the kit; add one with --case");
    return std::string();
  };
  cases.push_back({prefix + "takes-something", takes_something});
  for (const Clause& clause : kClauses) {
    cases.push_back({prefix + clause.name, [=] { return contract->check(clause); }});
  }
}

}  // namespace tenon::cli
