// A child process that writes to its parent over a pipe of its own, apart from anything it prints.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::os {

class Child {
 public:
  /// Where what it prints goes.
  enum class Output { kNowhere, kStandardError };

  /// Throws std::system_error.
  Child(const std::string& program, const std::vector<std::string>& arguments, Output output);
  /// Kills it, if it still runs.
  ~Child();

  /// Watch this, not the pipe: the child may close that early, or pass it on to another.
  bool has_ended();
  /// Appends some of what it has sent, and returns whether there was any. Waits at most `wait_ms`.
  bool read(std::string& text, int wait_ms);
  void stop_reading();
  /// Gives up after a second: a process that is stuck in a driver must not take us with it.
  void kill();

  // Once it has ended.
  bool succeeded() const;
  /// "signal 11, Segmentation fault" or "exit status 1"; empty if the system does not say.
  std::string ending() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// In the child.
/// Sees to it that a crash leaves no core file or dialog, and a hang no orphan.
void prepare_child();
/// Returns whether a parent is listening.
bool write_to_parent(std::string_view text);

}  // namespace tenon::os
