// The part of a runtime that plugins see. Backends share it, so it may outlive the runtime.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "core/base/limits.hpp"
#include "sdk/support/disk_cache.hpp"
#include "tenon/plugin.h"
#include "tenon/tenon.h"

struct tenon_context {
 public:
  tenon_context(tenon_log_fn log, void* log_user, const std::string& cache_folder,
                uint64_t memory_limit = tenon::kNoLimit)
      : compile_cache_(cache_folder, "compiled"),
        memory_budget_(std::make_shared<tenon::MemoryBudget>(memory_limit)),
        log_(log),
        log_user_(log_user) {}

  void log(tenon_log_level level, const std::string& message);
  /// After this the application's callback is not called again, and its data may go.
  void stop_logging();

  /// Null when there is none.
  void* allocate(uint64_t bytes) noexcept;
  void release(void* memory, uint64_t bytes) noexcept;
  /// Counts these allocations, and the core's own.
  const std::shared_ptr<tenon::MemoryBudget>& memory_budget() const { return memory_budget_; }

  const tenon::DiskCache& compile_cache() const { return compile_cache_; }

 private:
  tenon::DiskCache compile_cache_;
  std::shared_ptr<tenon::MemoryBudget> memory_budget_;
  std::recursive_mutex log_mutex_;
  tenon_log_fn log_;
  void* log_user_;
};
