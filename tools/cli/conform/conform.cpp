// tenon conform: runs the conformance kit on a plugin.
#include <algorithm>
#include <array>

#include "os/library.hpp"
#include "sdk/support/lookalike.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/cli/conform/runner.hpp"
#include "tools/cli/conform/support_table.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// By verdict.
constexpr std::array kVerdictNames{"passed", "failed", "crashed", "declined"};

struct Tally {
  void add(Verdict verdict) { ++counts[static_cast<size_t>(verdict)]; }
  size_t operator[](Verdict verdict) const { return counts[static_cast<size_t>(verdict)]; }
  size_t failures() const { return (*this)[Verdict::kFailed] + (*this)[Verdict::kCrashed]; }

  std::array<size_t, kVerdictNames.size()> counts{};
};

bool is_failure(const Outcome& outcome) {
  return outcome.verdict == Verdict::kFailed || outcome.verdict == Verdict::kCrashed;
}

void require_plausible_library(const std::string& path) {
  if (!is_file(path)) {
    bad_input("there is no file {}; give the path of a plugin's library", path);
  }
  const std::string bytes = read_file(path);
  if (const std::string cause = why_not_a_library(std::as_bytes(std::span(bytes)));
      !cause.empty()) {
    bad_input("{} is not a library: {}", path, cause);
  }
}

std::string repeat_command(const Arguments& arguments, const Outcome& outcome) {
  std::vector<std::string> words = conform_words(arguments, outcome.filter);
  words.insert(words.begin(), os::program_path());
  return command_line(words);
}

void print_outcome(const Arguments& arguments, const Outcome& outcome) {
  constexpr std::array kLabels{"ok", "FAIL", "CRASH", "skip"};
  if (!is_failure(outcome) && !arguments.common.verbose) {
    return;
  }
  std::vector<std::string> lines{
      fmt::format("{:6}{}{}{}", kLabels[static_cast<size_t>(outcome.verdict)], outcome.name,
                  outcome.message.empty() ? "" : ": ", on_one_line(outcome.message))};
  if (is_failure(outcome)) {
    lines.push_back("      repeat: " + repeat_command(arguments, outcome));
  }
  for (const std::string& line : lines) {
    // These two keep standard output for their documents.
    if (arguments.common.json || arguments.conform.markdown) {
      report("conform", line);
    } else {
      print_line(line);
    }
  }
  flush_output();
}

void print_groups(const std::vector<Outcome>& outcomes) {
  std::vector<std::pair<std::string, Tally>> groups;
  for (const Outcome& outcome : outcomes) {
    if (groups.empty() || groups.back().first != group_of(outcome.name)) {
      groups.emplace_back(group_of(outcome.name), Tally());
    }
    groups.back().second.add(outcome.verdict);
  }
  Table table("lrrrr");
  table.add({"", kVerdictNames[0], kVerdictNames[1], kVerdictNames[2], kVerdictNames[3]});
  for (const auto& [name, tally] : groups) {
    std::vector<std::string> row{name};
    for (const size_t count : tally.counts) {
      row.push_back(std::to_string(count));
    }
    table.add(row);
  }
  table.print(0);
}

Json outcomes_json(const Arguments& arguments, const std::vector<Outcome>& outcomes,
                   const Tally& tally) {
  Json cases = Json::array();
  for (const Outcome& outcome : outcomes) {
    Json entry = Json::object({{"name", outcome.name},
                               {"result", kVerdictNames[static_cast<size_t>(outcome.verdict)]},
                               {"message", outcome.message}});
    if (is_failure(outcome)) {
      entry.add("repeat", repeat_command(arguments, outcome));
    }
    cases.push(std::move(entry));
  }
  Json result = Json::object({{"library", arguments.conform.library}, {"cases", cases}});
  for (size_t verdict = 0; verdict < kVerdictNames.size(); ++verdict) {
    result.add(kVerdictNames[verdict], tally.counts[verdict]);
  }
  return result;
}

}  // namespace

ExitStatus conform_command(const Arguments& arguments) {
  const auto& conform = arguments.conform;
  if (conform.worker_from) {
    serve_as_worker(arguments);
    return ExitStatus::kSuccess;
  }
  require_plausible_library(conform.library);
  if (conform.markdown && arguments.common.json) {
    bad_input("choose one of --markdown and --json");
  }

  std::vector<Outcome> outcomes;
  Tally tally;
  const auto run = conform.in_process ? run_in_process : run_in_workers;
  run(arguments, [&](const Outcome& outcome) {
    print_outcome(arguments, outcome);
    outcomes.push_back(outcome);
    tally.add(outcome.verdict);
  });

  if (arguments.common.json) {
    outcomes_json(arguments, outcomes, tally).print();
  } else {
    (conform.markdown ? print_support_tables : print_groups)(outcomes);
    print_line(fmt::format("{} passed, {} failed", tally[Verdict::kPassed], tally.failures()));
  }
  return tally.failures() == 0 ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace tenon::cli
