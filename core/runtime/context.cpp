#include "core/runtime/context.hpp"

#include "sdk/support/memory.hpp"
#include "sdk/support/unicode.hpp"

void tenon_context::log(tenon_log_level level, const std::string& message) {
  const std::scoped_lock lock(log_mutex_);
  if (log_ != nullptr) {
    log_(log_user_, level, tenon::printable_message(message).c_str());
  }
}

void tenon_context::stop_logging() {
  const std::scoped_lock lock(log_mutex_);
  log_ = nullptr;
}

void* tenon_context::allocate(uint64_t bytes) noexcept {
  if (!memory_budget_->try_take(bytes)) {
    tenon::LimitScope::note_refused_allocation(bytes);
    return nullptr;
  }
  const auto size = static_cast<size_t>(bytes);
  void* memory = size == bytes ? tenon::allocate_aligned(size) : nullptr;
  if (memory == nullptr) {
    memory_budget_->give_back(bytes);
  }
  return memory;
}

void tenon_context::release(void* memory, uint64_t bytes) noexcept {
  if (memory != nullptr) {
    tenon::release_aligned(memory, static_cast<size_t>(bytes));
    memory_budget_->give_back(bytes);
  }
}
