#include "core/base/limits.hpp"

#include <algorithm>
#include <array>

#include "core/base/tensor.hpp"

namespace tenon {
namespace {

/// A few seconds of the reference kernels.
constexpr double kBaseFoldingWork = 1 << 30;
/// Enough to widen a 4-bit weight, and then to transpose and scale it.
constexpr double kFoldingWorkPerStoredByte = 64;

thread_local LimitScope* innermost_limit_scope = nullptr;

/// "1.5G", in the units that the keys take.
std::string size_text(double bytes) {
  constexpr std::array kUnits{" bytes", "K", "M", "G", "T"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    bytes /= 1024;
  }
  return fmt::format("{:.5g}{}", bytes, kUnits.at(unit));
}

[[noreturn]] void refuse_past(const std::string& excess, const std::string& limit,
                              const char* key) {
  fail(TENON_ERROR_LIMIT, "{}, past the limit of {}; to allow that, raise limits.{}", excess, limit,
       key);
}

[[noreturn]] void refuse_count(const std::string& excess, uint64_t limit, const char* key) {
  refuse_past(excess, std::to_string(limit), key);
}

[[noreturn]] void refuse_size(const std::string& excess, uint64_t limit, const char* key) {
  refuse_past(excess, size_text(limit), key);
}

}  // namespace

bool MemoryBudget::try_take(uint64_t bytes) noexcept {
  uint64_t held = held_.load(std::memory_order_relaxed);
  while (bytes <= limit_ - held) {
    if (held_.compare_exchange_weak(held, held + bytes, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

void MemoryBudget::refuse(uint64_t bytes) const {
  refuse_size(fmt::format("{} of memory is needed beside the {} in use", size_text(bytes),
                          size_text(held())),
              limit_, "memory_bytes");
}

LimitScope::LimitScope(const Limits& limits)
    : limits_(limits),
      outer_(std::exchange(innermost_limit_scope, this)),
      folding_work_left_(kBaseFoldingWork) {}

LimitScope::~LimitScope() {
  innermost_limit_scope = outer_;
}

const Limits& LimitScope::limits() {
  static const Limits none;
  return innermost_limit_scope != nullptr ? innermost_limit_scope->limits_ : none;
}

void LimitScope::allow_folding_of(uint64_t stored_bytes) {
  if (LimitScope* scope = innermost_limit_scope) {
    scope->folding_work_left_ += kFoldingWorkPerStoredByte * static_cast<double>(stored_bytes);
  }
}

bool LimitScope::take_folding_work(double work) {
  LimitScope* scope = innermost_limit_scope;
  if (scope == nullptr) {
    return true;
  }
  const bool is_allowed = work <= scope->folding_work_left_;
  scope->folding_work_left_ -= is_allowed ? work : 0;
  return is_allowed;
}

void LimitScope::note_refused_allocation(uint64_t bytes) noexcept {
  if (LimitScope* scope = innermost_limit_scope) {
    scope->refused_bytes_ = bytes;
  }
}

void LimitScope::throw_if_allocation_was_refused() {
  LimitScope* scope = innermost_limit_scope;
  if (scope != nullptr && scope->refused_bytes_ > 0 && scope->limits_.memory) {
    scope->limits_.memory->refuse(std::exchange(scope->refused_bytes_, 0));
  }
}

void MemoryCharge::add(uint64_t bytes) {
  if (!budget_) {
    budget_ = LimitScope::limits().memory;
  }
  if (budget_) {
    if (!budget_->try_take(bytes)) {
      budget_->refuse(bytes);
    }
    bytes_ += bytes;
  }
}

void check_rank(uint64_t rank, std::string_view what) {
  if (const uint64_t limit = LimitScope::limits().rank; rank > limit) {
    refuse_count(fmt::format("{} has rank {}", what, rank), limit, "rank");
  }
}

void check_node_count(uint64_t count, std::string_view what) {
  if (const uint64_t limit = LimitScope::limits().nodes; count > limit) {
    refuse_count(fmt::format("{} reaches {} nodes", what, count), limit, "nodes");
  }
}

void check_nesting(uint64_t depth) {
  if (const uint64_t limit = LimitScope::limits().nesting; depth > limit) {
    refuse_count(fmt::format("subgraphs are nested {} deep", depth), limit, "nesting");
  }
}

void check_inflated_bytes(uint64_t bytes) {
  if (const uint64_t limit = LimitScope::limits().inflated_bytes; bytes > limit) {
    refuse_size("compressed weights inflate to " + size_text(bytes), limit, "inflated_bytes");
  }
}

void check_tensor_bytes(DType dtype, std::span<const int64_t> dims) {
  double bytes = bits_of(dtype) / 8.0;
  for (const int64_t size : dims) {
    bytes *= static_cast<double>(std::max<int64_t>(size, 1));
  }
  const uint64_t limit = LimitScope::limits().tensor_bytes;
  if (bytes > static_cast<double>(limit)) {
    refuse_size(
        fmt::format("a tensor of {}{} spans {}", name_of(dtype), to_string(dims), size_text(bytes)),
        limit, "tensor_bytes");
  }
}

void check_room_for(uint64_t bytes) {
  const MemoryCharge trial(bytes);
}

uint64_t memory_left() {
  const std::shared_ptr<MemoryBudget>& budget = LimitScope::limits().memory;
  return budget ? budget->left() : kNoLimit;
}

}  // namespace tenon
