// What the POSIX sources share.
#pragma once

#include <cerrno>
#include <system_error>

#include "os/file.hpp"

namespace tenon::os {

[[noreturn]] inline void throw_last_error() {
  throw std::system_error(errno, std::generic_category());
}

/// Repeats a system call that a signal has interrupted.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

inline int descriptor_of(const File& file) {
  return static_cast<int>(file.native());
}

bool write_all(int descriptor, std::span<const std::byte> bytes);

}  // namespace tenon::os
