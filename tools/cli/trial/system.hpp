// What the kit needs of the operating system: loading a library, and copies of its own process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"
#include "tenon/types.h"

namespace tenon::cli {

/// The library stays loaded. One that is no plugin is bad input.
tenon_plugin_entry_fn load_plugin_entry(const std::string& path);

/// This program again. It sends messages over a pipe of their own, and what it prints goes to
/// standard error.
class Worker {
 public:
  explicit Worker(const std::vector<std::string>& arguments);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Nothing once it has ended, or has been ended for staying silent that long (0 is no limit).
  std::optional<std::string> receive(double timeout_seconds);

  // Once it has ended.
  bool timed_out() const { return timed_out_; }
  bool succeeded() const { return child_.succeeded(); }
  /// "signal 11, Segmentation fault" or "exit status 1"
  std::string ending() const;

 private:
  os::Child child_;
  std::string unread_;
  bool timed_out_ = false;
};

/// In the worker.
void send_to_parent(const std::string& message);

}  // namespace tenon::cli
