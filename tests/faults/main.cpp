// Usage: PROGRAM BACKEND SCENARIO [--thorough] [SECTION.KEY=VALUE...]
//
// Runs the scenarios whose names start with SCENARIO. Exits with 77 if the backend is unavailable.
#include <cstdio>
#include <string_view>

#include "tests/faults/scenario.hpp"

namespace stress {
namespace {

constexpr int kSkipped = 77;

std::vector<const Scenario*>& all_scenarios() {
  static std::vector<const Scenario*> scenarios;
  return scenarios;
}

Conditions read_conditions(std::span<char*> arguments) {
  Conditions conditions{arguments[1]};
  for (const std::string_view argument : arguments.subspan(3)) {
    if (argument == "--thorough") {
      conditions.thorough = true;
    } else {
      const size_t sign = argument.find('=');
      conditions.settings.emplace_back(argument.substr(0, sign), argument.substr(sign + 1));
    }
  }
  return conditions;
}

int run_scenarios(std::span<char*> arguments) {
  expect(arguments.size() >= 3, "expected BACKEND SCENARIO [--thorough] [SECTION.KEY=VALUE...]");
  // Never freed: some scenarios leave threads running.
  static const auto* const conditions = new Conditions(read_conditions(arguments));
  if (const auto why = tenon::Runtime(conditions->options()).why_unavailable(conditions->backend)) {
    std::printf("%s\n", why->c_str());
    return kSkipped;
  }
  bool is_found = false;
  for (const Scenario* scenario : all_scenarios()) {
    if (std::string_view(scenario->name).starts_with(arguments[2])) {
      is_found = true;
      std::printf("%s\n", scenario->name);
      std::fflush(stdout);
      scenario->body(*conditions);
    }
  }
  expect(is_found, "there is no such scenario");
  return 0;
}

}  // namespace

Scenario::Scenario(const char* scenario_name, void (*scenario_body)(const Conditions&))
    : name(scenario_name), body(scenario_body) {
  all_scenarios().push_back(this);
}

tenon::Options Conditions::options() const {
  // With so few bindings kept, changing shapes destroy some too.
  tenon::Options options{
      {"runtime.backends", backend}, {"runtime.fallback", "false"}, {"runtime.shape_cache", "4"}};
  options.ignore_environment();
  for (const auto& [key, value] : settings) {
    options.set(key, value);
  }
  return options;
}

}  // namespace stress

int main(int count, char** arguments) {
  try {
    return stress::run_scenarios({arguments, static_cast<size_t>(count)});
  } catch (const std::exception& error) {
    std::printf("FAILED: %s\n", error.what());
    return 1;
  }
}
