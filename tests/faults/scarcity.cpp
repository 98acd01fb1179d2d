// Each request for memory or a thread is refused in turn. A call must then work or report the lack
// of memory, it must work when it is repeated, and nothing may leak.
#include <cstdio>
#include <fstream>

#include "tenon/files.h"
#include "tenon/graph.hpp"
#include "tests/faults/ration.hpp"
#include "tests/faults/scenario.hpp"
#include "tests/faults/subject.hpp"

namespace stress {
namespace {

using ration::Shortage;
using tenon::Model;
using tenon::Runtime;
using tenon::Session;

constexpr int64_t kSampleSize = 24;

template <class Call>
auto persist(Call call) {
  try {
    return call();
  } catch (const tenon::Error& error) {
    expect(ration::has_refused() && error.code() == TENON_ERROR_OUT_OF_MEMORY, error.what());
  }
  ration::lift();
  return call();
}

/// A story makes objects, through `persist`, and destroys them all.
class Sweep {
 public:
  explicit Sweep(std::function<void()> story) : story_(std::move(story)) {}

  void run(bool thorough) {
    tell(INT64_MAX, Shortage::kOnce);  // for what is done once in a process
    tell(INT64_MAX, Shortage::kOnce);
    const int64_t requests = ration::requests();
    expect(requests > 0, "no request was seen");
    const int64_t stride = thorough ? 1 : 1 + requests / kSampleSize;
    // Lasting shortages come first, so that they meet what only a refusal sets in motion.
    for (int64_t number = stride / 2; number < requests; number += stride) {
      refuse(number, Shortage::kLasting);
    }
    for (int64_t number = 0; number < requests; number += stride) {
      refuse(number, Shortage::kOnce);
    }
    std::printf("  %s requests\n", std::to_string(requests).c_str());
  }

 private:
  /// Returns whether more is allocated afterwards.
  bool tell(int64_t number, Shortage shortage) {
    const int64_t before = ration::live_blocks();
    ration::begin(number, shortage);
    story_();
    ration::lift();
    return ration::live_blocks() > before;
  }

  void refuse(int64_t number, Shortage shortage) {
    try {
      // A cache fills once; a leak happens every time.
      int growths = 0;
      while (tell(number, shortage)) {
        expect(++growths < 3, "memory leaks");
      }
    } catch (const std::exception& error) {
      ration::lift();
      throw std::logic_error("refusing request " + std::to_string(number) +
                             (shortage == Shortage::kOnce ? ": " : " and all later ones: ") +
                             error.what());
    }
  }

  std::function<void()> story_;
};

void create_a_runtime(const Conditions& conditions) {
  Sweep([&] {
    const tenon::Options options = persist([&] { return conditions.options(); });
    const Runtime runtime = persist([&] { return Runtime(options); });
    ration::unseen([&] { runtime.load(subject_file()); });
  }).run(conditions.thorough);
}

/// In the working directory. A file that was read only in part would let the model load.
void read_a_configuration(const Conditions& conditions) {
  std::ofstream("tenon.ini") << "; A line that is too long for the room inside a string.\n"
                             << "[limits]\n"
                             << "nodes = 1  ; fewer than the model has\n";
  const tenon::Options options = std::move(conditions.options().set_config_file("tenon.ini"));
  Sweep([&] {
    const Runtime runtime = persist([&] { return Runtime(options); });
    const ration::Pause pause;
    expect(code_of([&] { runtime.load(subject_file()); }) == TENON_ERROR_LIMIT, "a key was lost");
  }).run(conditions.thorough);
}

/// The runtime comes ready made, so that the count starts with the backend.
void start_the_backend(const Conditions& conditions) {
  Sweep([&] {
    const Runtime runtime = ration::unseen([&] { return Runtime(conditions.options()); });
    persist([&] { runtime.allocate(conditions.backend, tenon::DType::kFloat32, {4}); });
  }).run(conditions.thorough);
}

/// One that loads in spite of a refusal has done without something, and must still be right.
template <class Load>
void load_and_try(Load load) {
  persist([&] {
    const bool is_first_attempt = !ration::has_refused();
    const Model loaded = load();
    if (is_first_attempt && ration::has_refused()) {
      const ration::Pause pause;
      Session session(loaded);
      Problem(3).solve(session);
    }
  });
}

void load_a_model(const Conditions& conditions) {
  Runtime runtime(conditions.options());
  // It keeps a GPU's kernels, which are slow to compile. `build_a_model` has its own made anew.
  const Model other = runtime.load(subject_file());
  Sweep([&] {
    load_and_try([&] { return runtime.load(subject_file()); });
    persist([&] { runtime.trim(); });
  }).run(conditions.thorough);
  Session session(runtime.load(subject_file()));
  Problem(3).solve(session);
}

/// In the working directory.
void write_and_read_files(const Conditions& conditions) {
  const Runtime runtime(conditions.options());
  std::ofstream("subject.onnx", std::ios::binary)
      .write(reinterpret_cast<const char*>(subject_file().data()), std::ssize(subject_file()));
  Sweep([&] {
    persist([&] {
      tenon::handles::check(
          tenon_convert(runtime.raw(), "subject.onnx", nullptr, "package", "raw", "package"));
    });
    load_and_try([&] { return runtime.load("package"); });
  }).run(conditions.thorough);
}

void build_a_model(const Conditions& conditions) {
  Runtime runtime(conditions.options());
  Problem problem(1);
  Sweep([&] {
    tenon::Builder builder = persist([&] { return tenon::Builder(runtime); });
    const tenon_id x = persist([&] {
      return builder.input("x", tenon::DType::kFloat32, {"n", 16});
    });
    const tenon_id bias = persist([&] { return builder.constant(problem.rows()); });
    const tenon_id y = persist([&] { return builder.add("Add", {x, bias}); });
    persist([&] { builder.set_outputs({{"y", y}}); });
    expect(persist([&] { return builder.build(); }).placement().size() == 1, "expected one node");
    persist([&] { runtime.trim(); });
  }).run(conditions.thorough);
}

void use_a_session(const Model& model) {
  Session session = persist([&] { return Session(model); });
  const Problem small(3);
  persist([&] { small.feed(session); });
  persist([&] { session.run(); });
  small.check(persist([&] { return session.output_view(0); }));
  const tenon::Value kept = persist([&] { return session.output(0); });

  Problem large(1500, 1, 1);
  persist([&] { session.set_input(Problem::kTripsInput, tenon::Value::wrap(large.trips())); });
  persist([&] { session.set_input(Problem::kRowsInput, tenon::Value::wrap(large.rows())); });
  session.set_profiling(true);
  persist([&] {
    const size_t selection[] = {0};
    session.run_async(selection);
    session.wait();
  });
  persist([&] { session.trim(); });
  large.check(persist([&] { return session.output_view(0); }));
  small.check(persist([&] { return kept.view(); }));
}

void run_a_session(const Conditions& conditions) {
  Runtime runtime(conditions.options());
  const Model model = runtime.load(subject_file());
  // It keeps a delegate's programs for both shapes alive.
  Session other(model);
  Problem(3).solve(other);
  Problem(1500).solve(other);
  Sweep([&] { use_a_session(model); }).run(conditions.thorough);
}

const Scenario kScarcityScenarios[] = {
    {"create", create_a_runtime},
    {"start", start_the_backend},
    {"load", load_a_model},
    {"build", build_a_model},
    {"run", run_a_session},
    {"files", write_and_read_files},
    {"configure", read_a_configuration},
};

}  // namespace
}  // namespace stress
