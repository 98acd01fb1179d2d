// Judges a library in a child process, so that a crash or a hang there cannot reach this one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/runtime/disk_cache.hpp"
#include "core/runtime/plugin.hpp"

namespace tenon {

struct Verdict {
  /// Empty for a good plugin.
  std::string refusal;
  Manifest manifest = {};
};

class Probe {
 public:
  Probe(std::string program, int64_t timeout_ms, const std::string& cache_folder)
      : program_(std::move(program)), timeout_ms_(timeout_ms), cache_(cache_folder, "verdicts") {}

  const std::string& program() const { return program_; }
  /// From the cache, if that is for the same file. Nothing if the program cannot be started.
  std::optional<Verdict> examine(const std::string& path, const std::string& identity) const;

 private:
  std::string program_;
  int64_t timeout_ms_;
  DiskCache cache_;
};

}  // namespace tenon
