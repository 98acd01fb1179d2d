// The user's limits on what only a format can see.
#pragma once

#include <string>
#include <string_view>

#include "tenon/plugin/format.hpp"

namespace tenon::formats {

/// One import's limits, and how much of them it has used.
class Limits {
 public:
  explicit Limits(const plugin::Import& file)
      : nesting_(file.max_nesting()),
        inflated_bytes_(file.max_inflated_bytes()),
        memory_bytes_(file.max_memory_bytes()) {}

  uint64_t nesting() const { return nesting_; }
  /// The model's own graph has the depth 0. `what` is a plural: "subgraphs".
  void check_depth(uint64_t depth, std::string_view what) const {
    if (depth > nesting_) {
      refuse_depth(what);
    }
  }

  [[noreturn]] void refuse_depth(std::string_view what) const {
    refuse(std::string(what) + " are nested more than " + std::to_string(nesting_) + " deep",
           "nesting");
  }

  /// Counts bytes that are made from fewer in the file. Call it before making them.
  void inflate(uint64_t bytes, std::string_view what) {
    if (bytes > inflated_bytes_ - used_bytes_) {
      refuse("unpacking " + std::string(what) + " takes the model past " +
                 std::to_string(inflated_bytes_) + " bytes",
             "inflated_bytes");
    }
    used_bytes_ += bytes;
  }

  /// Counts memory that the host cannot see. For what is soon let go of, count on a copy of this.
  void hold(uint64_t bytes) {
    if (bytes > memory_bytes_ - held_bytes_) {
      refuse("reading the file takes more than the " + std::to_string(memory_bytes_) +
                 " bytes of memory that are left",
             "memory_bytes");
    }
    held_bytes_ += bytes;
  }

 private:
  [[noreturn]] static void refuse(const std::string& cause, const char* key) {
    throw Error(TENON_ERROR_LIMIT, cause + "; to allow that, raise limits." + key);
  }

  uint64_t nesting_;
  uint64_t inflated_bytes_;
  uint64_t memory_bytes_;
  uint64_t used_bytes_ = 0;
  uint64_t held_bytes_ = 0;
};

}  // namespace tenon::formats
