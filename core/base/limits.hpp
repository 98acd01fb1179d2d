// The bounds on what a model may ask for, and the count of the memory that a runtime holds.
//
// Tensors and nodes are made deep inside operators, so the limits are not passed down. Whoever
// starts a load or a run puts them in force for its thread, with a LimitScope.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tenon/common.hpp"

namespace tenon {

inline constexpr uint64_t kNoLimit = UINT64_MAX;

/// What all the models and sessions of one runtime draw on. Safe to use from any thread.
class MemoryBudget {
 public:
  explicit MemoryBudget(uint64_t limit) : limit_(limit) {}

  /// Returns false, and takes nothing, if that would pass the limit.
  bool try_take(uint64_t bytes) noexcept;
  void give_back(uint64_t bytes) noexcept { held_ -= bytes; }
  uint64_t held() const { return held_; }
  uint64_t left() const { return limit_ - held_; }
  /// Throws the error for bytes that it could not give.
  [[noreturn]] void refuse(uint64_t bytes) const;

 private:
  uint64_t limit_;
  std::atomic<uint64_t> held_ = 0;
};

/// The keys of [limits].
struct Limits {
  uint64_t rank = kNoLimit;
  uint64_t nodes = kNoLimit;
  uint64_t nesting = kNoLimit;
  uint64_t tensor_bytes = kNoLimit;
  uint64_t inflated_bytes = kNoLimit;
  /// Null to count nothing.
  std::shared_ptr<MemoryBudget> memory = nullptr;
};

/// Puts limits in force on this thread while it lives. Outside any scope there are none.
class LimitScope {
 public:
  explicit LimitScope(const Limits& limits);
  explicit LimitScope(Limits&&) = delete;
  LimitScope(const LimitScope&) = delete;
  LimitScope& operator=(const LimitScope&) = delete;
  ~LimitScope();

  static const Limits& limits();

  // Folding is optional, and nobody can cancel it. So each scope allows it a fixed amount of work,
  // counted in bytes computed, and more for each weight that a file really holds.
  static void allow_folding_of(uint64_t stored_bytes);
  /// Returns false, and takes nothing, if less than that is left.
  static bool take_folding_work(double work);

  // A plugin learns only that it got no memory, and reports just that. These two restore the cause.
  static void note_refused_allocation(uint64_t bytes) noexcept;
  static void throw_if_allocation_was_refused();

 private:
  const Limits& limits_;
  LimitScope* outer_;
  double folding_work_left_;
  uint64_t refused_bytes_ = 0;
};

/// Bytes that count against the budget in force until this is destroyed. A copy counts them again.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  explicit MemoryCharge(uint64_t bytes) { add(bytes); }
  MemoryCharge(const MemoryCharge& other) : budget_(other.budget_) {
    if (budget_) {
      add(other.bytes_);
    }
  }
  MemoryCharge(MemoryCharge&& other) noexcept
      : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryCharge& operator=(MemoryCharge other) noexcept {
    budget_.swap(other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryCharge() { remove(bytes_); }

  /// Throws, and adds nothing, if that would pass the limit.
  void add(uint64_t bytes);
  void remove(uint64_t bytes) noexcept {
    if (budget_) {
      bytes = bytes < bytes_ ? bytes : bytes_;
      budget_->give_back(bytes);
      bytes_ -= bytes;
    }
  }

 private:
  std::shared_ptr<MemoryBudget> budget_;
  uint64_t bytes_ = 0;
};

// Each of these throws TENON_ERROR_LIMIT if a limit in force is passed. `what` is the subject of
// the message.
void check_rank(uint64_t rank, std::string_view what);
void check_node_count(uint64_t count, std::string_view what);
void check_nesting(uint64_t depth);
void check_inflated_bytes(uint64_t bytes);
/// An empty axis counts as one element, since kernels still walk along the others.
void check_tensor_bytes(DType dtype, std::span<const int64_t> dims);
/// For a block that is about to be allocated, and will not be counted.
void check_room_for(uint64_t bytes);

/// What the budget in force could still give.
uint64_t memory_left();

}  // namespace tenon
