// Runs a program to its end, and collects what it sends with os::write_to_parent.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenon {

struct ChildResult {
  /// Empty if it could not be started.
  std::string reply;
  bool timed_out = false;
  /// "signal 11, Segmentation fault" or "exit status 1"; empty if the system does not say.
  std::string ending;
};

/// Spawns the program, and kills it after the timeout, unless that is 0.
ChildResult run_child(const std::string& program, const std::vector<std::string>& arguments,
                      int64_t timeout_ms);

}  // namespace tenon
