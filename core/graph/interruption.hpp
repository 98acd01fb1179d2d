// Lets a long kernel on the host be cancelled. Nothing is passed to it, since a kernel may be
// reached through decompositions of any depth.
#pragma once

#include <functional>

namespace tenon {

/// While it lives, kernels on this thread call `check` now and then, which may throw to end them.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<void()> check);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<void()> check_;
  const std::function<void()>* outer_;
};

/// For a kernel that may work far longer than it takes to read and write its tensors.
void allow_interruption();

}  // namespace tenon
