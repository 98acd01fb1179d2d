// A worker sends JSON objects: {"error"} for bad input; otherwise {"total"}, and then {"started"}
// and {"verdict", "message"} for each case, until its group ends.
#include "tools/cli/conform/runner.hpp"

#include "tools/cli/command_line.hpp"
#include "tools/cli/conform/cases.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"
#include "tools/cli/trial/system.hpp"

namespace tenon::cli {
namespace {

/// A plugin that always hangs would otherwise take the time limit thousands of times.
constexpr size_t kMostHangs = 10;

Outcome outcome_of(const Case& test) {
  try {
    return {test.name, Verdict::kPassed, test.run(), test.name};
  } catch (const Declined& declined) {
    return {test.name, Verdict::kDeclined, declined.what(), test.name};
  } catch (const std::exception& error) {
    return {test.name, Verdict::kFailed, error.what(), test.name};
  }
}

class Supervisor {
 public:
  Supervisor(const Arguments& arguments, const OutcomeHandler& handle)
      : arguments_(arguments), handle_(handle) {}

  void run() {
    do {
      run_worker();
    } while (next_ < total_ && hangs_ < kMostHangs);
    if (next_ < total_) {
      report("note", fmt::format("stopped after {}, with {} not run", count_of(hangs_, "hang"),
                                 count_of(total_ - next_, "case")));
    }
  }

 private:
  void run_worker() {
    std::vector<std::string> words = conform_words(arguments_);
    words.insert(words.end(), {"--worker-from", std::to_string(next_)});
    Worker worker(words);
    std::string name;
    bool is_running = false;
    while (const auto text = worker.receive(arguments_.conform.timeout_seconds)) {
      const Json message = Json::parse(*text);
      if (!message["error"].is_null()) {
        bad_input("{}", message["error"].text());
      }
      if (!message["total"].is_null()) {
        total_ = static_cast<size_t>(message["total"].number());
      } else if (!message["started"].is_null()) {
        name = message["started"].text();
        is_running = true;
        ++next_;
      } else {
        const auto verdict = static_cast<Verdict>(static_cast<int>(message["verdict"].number()));
        handle_({name, verdict, message["message"].text(), name});
        is_running = false;
      }
    }

    hangs_ += worker.timed_out() ? 1 : 0;
    const std::string cause = worker.timed_out() ? fmt::format("it hung: no answer in {} s",
                                                               arguments_.conform.timeout_seconds)
                                                 : "the process ended with " + worker.ending();
    if (is_running) {
      handle_({name, Verdict::kCrashed, cause, name});
    } else if (name.empty()) {
      handle_({"start-up", Verdict::kCrashed, "while loading or starting, " + cause, ""});
      total_ = next_;
    } else if (!worker.succeeded()) {
      const std::string group = group_of(name);
      handle_({group + "/shut-down", Verdict::kCrashed, cause, group + "/"});
    }
  }

  const Arguments& arguments_;
  const OutcomeHandler& handle_;
  size_t next_ = 0;
  size_t total_ = 0;
  size_t hangs_ = 0;
};

}  // namespace

void run_in_process(const Arguments& arguments, const OutcomeHandler& handle) {
  for (const Case& test : cases_for_library(arguments)) {
    handle(outcome_of(test));
  }
}

void run_in_workers(const Arguments& arguments, const OutcomeHandler& handle) {
  Supervisor(arguments, handle).run();
}

void serve_as_worker(const Arguments& arguments) {
  os::prepare_child();
  const auto send = [](const Json& message) { send_to_parent(message.serialise()); };
  Cases cases;
  try {
    cases = cases_for_library(arguments);
  } catch (const Error& error) {
    send(Json::object({{"error", error.what()}}));
    return;
  }
  send(Json::object({{"total", cases.size()}}));
  const size_t first = *arguments.conform.worker_from;
  for (size_t index = first;
       index < cases.size() && group_of(cases[index].name) == group_of(cases[first].name);
       ++index) {
    send(Json::object({{"started", cases[index].name}}));
    const Outcome outcome = outcome_of(cases[index]);
    send(Json::object(
        {{"verdict", static_cast<int>(outcome.verdict)}, {"message", outcome.message}}));
  }
}

std::vector<std::string> conform_words(const Arguments& arguments, const std::string& filter) {
  const auto& conform = arguments.conform;
  std::vector<std::string> words{"conform", conform.library};
  const std::vector<std::string> common = words_of(arguments.common);
  words.insert(words.end(), common.begin(), common.end());
  if (arguments.common.backends) {
    words.insert(words.end(), {"--backend", *arguments.common.backends});
  }
  if (conform.dump) {
    words.insert(words.end(), {"--dump", *conform.dump});
  }
  if (conform.timeout_seconds != Arguments().conform.timeout_seconds) {
    words.insert(words.end(), {"--timeout", fmt::format("{}", conform.timeout_seconds)});
  }
  for (const std::string& recipe : conform.recipes) {
    words.insert(words.end(), {"--case", recipe});
  }
  for (const std::string& text : filter.empty() ? conform.filters : std::vector{filter}) {
    words.insert(words.end(), {"--filter", text});
  }
  return words;
}

std::string group_of(const std::string& name) {
  return name.substr(0, name.find('/', name.find('/') + 1));
}

}  // namespace tenon::cli
