#include "tools/cli/conform/support_table.hpp"

#include <map>
#include <set>

#include "tools/cli/conform/cases.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

struct OperatorSupport {
  void add(const Outcome& outcome, const std::string& type) {
    ++total;
    if (outcome.verdict == Verdict::kPassed) {
      ++passed;
      decomposed += outcome.message == kThroughDecomposition ? 1 : 0;
      types.insert(type);
    } else if (outcome.verdict != Verdict::kDeclined) {
      ++failed;
    }
  }

  const char* manner() const {
    if (decomposed == 0) {
      return "own kernel";
    }
    return decomposed == passed ? "decomposed" : "own kernel or decomposed";
  }

  size_t total = 0;
  size_t passed = 0;
  size_t decomposed = 0;
  size_t failed = 0;
  std::set<std::string> types;
};

void print_support_table(const std::map<std::string, OperatorSupport>& operators) {
  print_line("| Operator | Runs as | Types | Passed | Failed | Declined |");
  print_line("|---|---|---|--:|--:|--:|");
  std::vector<std::string> declined;
  for (const auto& [name, support] : operators) {
    const size_t taken = support.passed + support.failed;
    if (taken == 0) {
      declined.push_back(name);
      continue;
    }
    print_line(fmt::format("| {} | {} | {} | {} | {} | {} |", name, support.manner(),
                           join({support.types.begin(), support.types.end()}, ", "), support.passed,
                           support.failed, support.total - taken));
  }
  print_line();
  if (!declined.empty()) {
    print_line("Declined in every case: " + join(declined, ", ") + ".");
    print_line();
  }
}

}  // namespace

void print_support_tables(const std::vector<Outcome>& outcomes) {
  std::map<std::string, std::map<std::string, OperatorSupport>> backends;
  for (const Outcome& outcome : outcomes) {
    enum : size_t { kBackend, kGroup, kOperator, kVariant, kType };
    const std::vector<std::string> parts = split(outcome.name, '/');
    if (parts.size() > kType && parts[kGroup] == "operators") {
      backends[parts[kBackend]][parts[kOperator]].add(outcome, parts[kType]);
    }
  }
  for (const auto& [backend, operators] : backends) {
    print_line("## Operators on `" + backend + "`");
    print_line();
    print_support_table(operators);
  }
}

}  // namespace tenon::cli
