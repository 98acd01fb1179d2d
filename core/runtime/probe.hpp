// Judges a library or a device in a child process, where a crash or a hang cannot reach this one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/probe_protocol.hpp"
#include "sdk/support/disk_cache.hpp"

namespace tenon {

/// A backend that has a self-test, as it is to be started.
struct DeviceTrial {
  std::string library;
  std::string library_identity;
  std::string backend;
  std::vector<std::string> values;
  int64_t timeout_ms = 0;
};

class Probe {
 public:
  Probe(std::string program, int64_t timeout_ms, const std::string& cache_folder)
      : program_(std::move(program)), timeout_ms_(timeout_ms), cache_(cache_folder, "verdicts") {}

  const std::string& program() const { return program_; }
  /// From the cache, if that is for the same file. Nothing if the program cannot be started.
  std::optional<Verdict> examine(const std::string& path, const std::string& identity) const;
  /// Throws if the device fails the backend's self-test. A device is known only once the backend
  /// has started; before that `device` is empty, and this throws only if starting is not safe.
  void examine(const DeviceTrial& trial, const std::string& device) const;

 private:
  std::string program_;
  int64_t timeout_ms_;
  DiskCache cache_;
};

}  // namespace tenon
