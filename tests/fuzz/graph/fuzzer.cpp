// Runs mutated graphs on `reference` and on `cpu`. Besides what the sanitizers and libFuzzer catch,
// it is a finding if either reports an internal error, or if they disagree on a shape or on whether
// there is an error.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <mutex>
#include <thread>

#include "tests/fuzz/graph/mutator.hpp"
#include "tests/fuzz/support/harness.hpp"
#include "tests/fuzz/support/runtime.hpp"

namespace tenon::fuzz {
namespace {

Vocabulary vocabulary;

/// Cancels a run that is merely long. One that ignores this meets libFuzzer's timeout.
class Watchdog {
 public:
  Watchdog() : thread_([this] { watch(); }) {}
  ~Watchdog() {
    stopping_ = true;
    thread_.join();
  }

  void run(Session& session) {
    watch_over(&session);
    try {
      session.run();
    } catch (const Error&) {
      watch_over(nullptr);
      throw;
    }
    watch_over(nullptr);
  }

 private:
  void watch_over(Session* session) {
    // In processor time, so that a busy machine cancels no more runs than an idle one.
    constexpr std::clock_t kPatience = CLOCKS_PER_SEC / 4;
    const std::lock_guard lock(mutex_);
    session_ = session;
    deadline_ = std::clock() + kPatience;
  }

  void watch() {
    while (!stopping_) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      const std::lock_guard lock(mutex_);
      if (session_ != nullptr && std::clock() > deadline_) {
        session_->cancel();
      }
    }
  }

  std::mutex mutex_;
  Session* session_ = nullptr;
  std::clock_t deadline_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

struct Outcome {
  /// A backend may need more time or memory than another, or have no kernel for a rank.
  bool is_comparable() const {
    return !error || error == TENON_ERROR_INVALID_MODEL || error == TENON_ERROR_INVALID_ARGUMENT;
  }

  std::optional<tenon_code> error;
  /// The error's message, or the types and shapes of the outputs.
  std::string text;
};

Outcome outcome_of(const Error& error) {
  judge_refusal(error.code(), error.what());
  return {error.code(), error.what()};
}

std::string describe(const Value& value) {
  std::string text;
  if (value.kind() == TENON_KIND_TENSOR) {
    const TensorView tensor = value.view();
    text = name_of(tensor.dtype());
    for (const int64_t size : tensor.dims()) {
      text.append(" ").append(std::to_string(size));
    }
  } else if (value.kind() == TENON_KIND_SEQUENCE) {
    for (size_t item = 0; item < value.length(); ++item) {
      text += describe(value.item(item));
    }
  }
  return "(" + text + ")";
}

/// Each input has an allocation of its own, so that a step past its end is seen.
Value value_of(const Array& array) {
  Value value = Value::allocate(array.dtype, array.dims);
  value.write(std::as_bytes(std::span(array.bytes)));
  return value;
}

Outcome run(Session& session, const Graph& graph) {
  static Watchdog watchdog;
  try {
    for (const Input& input : graph.inputs) {
      if (const Array* array = graph.find_array(input.name)) {
        session.set_input(input.name, value_of(*array));
      }
    }
    watchdog.run(session);
    Outcome outcome;
    for (size_t output = 0; output < session.model().outputs().size(); ++output) {
      outcome.text += describe(session.output(output));
    }
    return outcome;
  } catch (const Error& error) {
    return outcome_of(error);
  }
}

/// The same inputs with every symbolic size one larger. Empty if that changes nothing.
std::optional<Graph> with_other_sizes(const Graph& graph) {
  Graph other;
  other.inputs = graph.inputs;
  bool changed = false;
  for (const Input& input : graph.inputs) {
    if (const Array* array = graph.find_array(input.name)) {
      Ints dims = array->dims;
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        dims[axis] += input.has_rank && input.is_symbolic(axis) ? 1 : 0;
      }
      if (!fits_a_case(dims)) {
        return std::nullopt;
      }
      changed = changed || dims != array->dims;
      other.arrays.emplace_back(*array).resize(dims);
    }
  }
  return changed ? std::optional(std::move(other)) : std::nullopt;
}

/// One session takes the case's inputs, and then others, whether or not the first run failed.
std::vector<Outcome> outcomes_on(const Runtime& runtime, const std::string& model,
                                 const Graph& graph) {
  try {
    Session session(runtime.load(std::as_bytes(std::span(model))));
    std::vector<Outcome> outcomes{run(session, graph)};
    const std::optional<Graph> other = with_other_sizes(graph);
    if (other && outcomes.front().error != TENON_ERROR_CANCELLED) {
      outcomes.push_back(run(session, *other));
    }
    return outcomes;
  } catch (const Error& error) {
    return {outcome_of(error)};
  }
}

Runtime runtime_of(const char* backends, const char* isa = "auto") {
  Options options = runtime_options();
  options.add_plugin_dir(own_folder() + "/backends")
      .set("runtime.backends", backends)
      .set("runtime.fallback", true)
      .set("runtime.seed", 1)

      .set("cpu.isa", isa)
      .set("cpu.threads", 2);
  return Runtime(options);
}

/// Whether rounding, which differs between backends, could decide a shape or an index.
bool rounding_matters(Graph& graph) {
  constexpr std::string_view kDeciding =
      " ArgMax ArgMin Bernoulli Cast CastLike DynamicQuantizeLinear Equal Greater GreaterOrEqual"
      " IsInf IsNaN Less LessOrEqual MaxRoiPool Multinomial NonMaxSuppression NonZero OneHot"
      " QuantizeLinear Range Resize RoiAlign TopK Unique ";
  size_t nodes = 0;
  bool decides = false;
  for (const Graph* each : graph.with_bodies()) {
    for (const Node& node : each->nodes) {
      ++nodes;
      decides = decides || kDeciding.find(" " + node.op + " ") != std::string_view::npos;
    }
  }
  return decides && nodes > 1;
}

void check(Case& whole) {
  static const Runtime reference = runtime_of("reference");
  static const Runtime cpus[] = {runtime_of("cpu"), runtime_of("cpu", "portable")};

  const std::string model = whole.write_model();
  const std::vector<Outcome> expected = outcomes_on(reference, model, whole.graph);
  if (expected.front().error == TENON_ERROR_CANCELLED) {
    return;  // cpu finishes a kernel before it stops
  }
  const std::vector<Outcome> actual =
      outcomes_on(cpus[model.size() % 4 == 0 ? 1 : 0], model, whole.graph);
  if (!expected.front().error) {
    vocabulary.learn(whole.graph);
  }
  for (size_t turn = 0; turn < std::min(expected.size(), actual.size()); ++turn) {
    const Outcome& left = expected[turn];
    const Outcome& right = actual[turn];
    const bool agree = left.error ? right.error.has_value() : left.text == right.text;
    if (!agree && left.is_comparable() && right.is_comparable() && !rounding_matters(whole.graph)) {
      report_finding("reference gives " + left.text + ", but cpu gives " + right.text);
    }
  }
}

}  // namespace
}  // namespace tenon::fuzz

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::optional<Case> whole = Case::read(as_text(data, size));
  if (!whole) {
    return -1;
  }
  check(*whole);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::optional<Case> whole = Case::read(as_text(data, size));
  if (!whole) {
    return size;
  }
  Mutator(vocabulary, seed).mutate(*whole);
  const std::string bytes = whole->write();
  if (bytes.size() > room) {
    return size;
  }
  std::copy(bytes.begin(), bytes.end(), data);
  return bytes.size();
}
