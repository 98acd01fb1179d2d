// Runs the cases, here or in child processes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/cli/arguments.hpp"

namespace tenon::cli {

enum class Verdict { kPassed, kFailed, kCrashed, kDeclined };

struct Outcome {
  std::string name;
  Verdict verdict;
  std::string message;
  /// The filter that brings it about again; empty if that takes the user's own filters.
  std::string filter;
};

using OutcomeHandler = std::function<void(const Outcome&)>;

void run_in_process(const Arguments& arguments, const OutcomeHandler& handle);
/// Each group gets a process of its own, and a new one after a crash or a hang.
void run_in_workers(const Arguments& arguments, const OutcomeHandler& handle);
/// The other end of `run_in_workers`.
void serve_as_worker(const Arguments& arguments);

/// The arguments that run the same kit; with this filter instead of the user's, if it is not empty.
std::vector<std::string> conform_words(const Arguments& arguments, const std::string& filter = "");

/// "cpu/contract" for "cpu/contract/empty-tensors".
std::string group_of(const std::string& name);

}  // namespace tenon::cli
