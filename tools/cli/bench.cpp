// tenon bench: times a model, from inputs in host memory to outputs in host memory.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <numeric>

#include "os/memory.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/generate.hpp"
#include "tools/cli/profile.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr double kWarmUpShare = 0.1;
constexpr double kProfileShare = 0.5;
// These bound the memory that the samples of a very quick model take.
constexpr size_t kMaxRuns = 100'000;
constexpr size_t kMaxProfiledRuns = 200;

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Calls `action` at least once, and until the time or the count is reached.
void repeat_for(double seconds, size_t max_count, const std::function<void()>& action) {
  const Stopwatch stopwatch;
  size_t count = 0;
  do {
    action();
  } while (++count < max_count && stopwatch.ms() < 1e3 * seconds);
}

void fetch_output(Session& session, size_t index) {
  const Port& port = session.model().outputs()[index];
  if (port.kind == TENON_KIND_TENSOR && !port.optional) {
    session.output_view(index);
    return;
  }
  const Value value = session.output(index);
  if (value.kind() == TENON_KIND_TENSOR) {
    value.view();
  } else if (value.kind() == TENON_KIND_SEQUENCE) {
    for (size_t item = 0; item < value.length(); ++item) {
      value.item(item).view();
    }
  }
}

double timed_run_ms(Session& session, const Inputs& inputs) {
  const Stopwatch stopwatch;
  set_inputs(session, inputs);
  session.run();
  for (size_t index = 0; index < session.model().outputs().size(); ++index) {
    fetch_output(session, index);
  }
  return stopwatch.ms();
}

Json backends_used(const Model& model) {
  std::vector<std::string_view> seen{"host"};
  Json names = Json::array();
  for (const tenon_placement& node : model.placement()) {
    if (std::find(seen.begin(), seen.end(), node.backend) == seen.end()) {
      seen.emplace_back(node.backend);
      names.push(node.backend);
    }
  }
  return names;
}

Json input_types(const Model& model, const Inputs& inputs) {
  Json list = Json::array();
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = model.inputs()[index];
    Json input = Json::object({{"name", port.name}, {"dtype", name_of(port.dtype)}});
    const bool is_tensor = inputs[index]->kind() == TENON_KIND_TENSOR;
    input.add("shape", is_tensor ? Json::array_of(inputs[index]->view().dims()) : Json());
    list.push(std::move(input));
  }
  return list;
}

/// In a runtime of its own, where the device's name ends like ", 120 GFLOP/s".
double measure_cpu_peak_gflops(const CommonArguments& common) {
  Options options = runtime_options(common);
  options.set_log([](tenon_log_level /*level*/, std::string_view /*message*/) {});
  options.set("runtime.backends", "cpu");
  options.set("cpu.measure_peak", true);
  const Json description = Json::parse(Runtime(options).describe());
  for (const Json& library : description["libraries"].items()) {
    for (const Json& backend : library["backends"].items()) {
      if (backend["name"].text() == "cpu" && !backend["devices"].items().empty()) {
        const std::string& name = backend["devices"].items().front()["name"].text();
        return std::strtod(name.c_str() + name.rfind(',') + 1, nullptr);
      }
    }
  }
  return 0;
}

void print_measurements(const Json& result) {
  const auto in = [&](std::string_view key, std::string_view unit, int decimals = 3) {
    return fmt::format("{:.{}f} {}", result[key].number(), decimals, unit);
  };
  Table table("ll");
  table.add({"backends", join(result["backends"].texts(), ", ")});
  for (const Json& input : result["inputs"].items()) {
    const Json& shape = input["shape"];
    const std::string sizes = shape.is_null() ? "..." : join(shape.texts(), ", ");
    table.add(
        {"input", fmt::format("{}: {}[{}]", input["name"].text(), input["dtype"].text(), sizes)});
  }
  table.add({"load", in("load_ms", "ms", 1)});
  table.add({"first run", in("first_run_ms", "ms")});
  table.add({"runs", result["runs"].text()});
  table.add({"fastest", in("min_ms", "ms")});
  table.add({"median", in("median_ms", "ms")});
  table.add({"p99", in("p99_ms", "ms")});
  table.add({"peak memory", in("peak_rss_mb", "MiB", 1)});
  if (!result["cpu_peak_gflops"].is_null()) {
    table.add({"cpu peak", in("cpu_peak_gflops", "GFLOP/s", 0)});
  }
  table.print(0);
}

}  // namespace

ExitStatus bench_command(const Arguments& arguments) {
  const auto& [seconds, wants_profile, trace_path] = arguments.bench;
  const Stopwatch loading;
  const Runtime runtime = create_runtime(arguments.common);
  const Model model = runtime.load(arguments.model);
  Session session(model);
  const double load_ms = loading.ms();

  const Inputs inputs = example_inputs(runtime, model, arguments);
  const double first_run_ms = timed_run_ms(session, inputs);
  repeat_for(kWarmUpShare * seconds, kMaxRuns, [&] { timed_run_ms(session, inputs); });
  std::vector<double> times;
  repeat_for(seconds, kMaxRuns, [&] { times.push_back(timed_run_ms(session, inputs)); });

  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  Json result = Json::object({{"backends", backends_used(model)},
                              {"inputs", input_types(model, inputs)},
                              {"load_ms", load_ms},
                              {"first_run_ms", first_run_ms},
                              {"runs", times.size()},
                              {"min_ms", percentile(times, 0)},
                              {"median_ms", percentile(times, 0.5)},
                              {"mean_ms", total / static_cast<double>(times.size())},
                              {"p99_ms", percentile(times, 0.99)},
                              {"peak_rss_mb", os::peak_resident_bytes() / (1 << 20)}});

  // Profiling has a cost, so it gets runs of its own.
  Profile profile;
  if (wants_profile || trace_path) {
    session.set_profiling(true);
    repeat_for(kProfileShare * seconds, wants_profile ? kMaxProfiledRuns : 1, [&] {
      timed_run_ms(session, inputs);
      profile.add_run(session.timings());
    });
  }
  if (wants_profile && profile.has_backend("cpu")) {
    const double peak = measure_cpu_peak_gflops(arguments.common);
    profile.set_peak_gflops("cpu", peak);
    result.add("cpu_peak_gflops", peak);
  }
  if (trace_path) {
    write_file(*trace_path, chrome_trace(session.timings()).serialise());
  }

  if (arguments.common.json) {
    if (wants_profile) {
      result.add("profile", profile.json());
    }
    result.print();
  } else {
    print_measurements(result);
    if (wants_profile) {
      profile.print();
    }
  }
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli
