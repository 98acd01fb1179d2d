// The part of a runtime that plugins see. Backends share it, so it may outlive the runtime.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "core/runtime/disk_cache.hpp"
#include "tenon/plugin.h"
#include "tenon/tenon.h"

struct tenon_context {
 public:
  tenon_context(tenon_log_fn log, void* log_user, const std::string& cache_folder)
      : compile_cache_(cache_folder, "compiled"), log_(log), log_user_(log_user) {}

  void log(tenon_log_level level, const std::string& message);
  /// After this the application's callback is not called again, and its data may go.
  void stop_logging();

  /// Null when there is none.
  void* allocate(uint64_t bytes) noexcept;
  void release(void* memory, uint64_t bytes) noexcept;
  /// What plugins hold now.
  uint64_t allocated_bytes() const { return allocated_bytes_; }

  const tenon::DiskCache& compile_cache() const { return compile_cache_; }

 private:
  tenon::DiskCache compile_cache_;
  std::atomic<uint64_t> allocated_bytes_ = 0;
  std::recursive_mutex log_mutex_;
  tenon_log_fn log_;
  void* log_user_;
};
