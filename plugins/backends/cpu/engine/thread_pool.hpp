// Splits loops over threads, at a cost per loop well under a microsecond.
#pragma once

#include <cstdint>

#include "cpu/engine/sizes.hpp"

namespace tenon::cpu {

/// One runtime's claim on the threads of the process; see `threads/team.hpp`. The calling thread
/// works too, and waits only for helpers that have begun a piece, so a loop ends even if none
/// comes.
class ThreadPool {
 public:
  enum class Scheduler { kOwn, kTbb };

  /// 0 asks for as many threads as the process may use.
  explicit ThreadPool(int64_t threads, Scheduler scheduler = Scheduler::kOwn);

  int size() const { return size_; }
  /// The most threads that all runs together should keep busy.
  int capacity() const { return capacity_; }

  /// Calls `body(begin, end, worker)` on pieces that cover [0, count). `worker` is below size(),
  /// and no two calls at one time share it. Worker w starts on the w-th part of the range, so that
  /// loops over the same data find it in the same cache.
  ///
  /// `item_cost` is roughly the number of elements that one item reads and writes; cheap loops are
  /// not split, nor is a loop inside another. What `body` throws reaches the caller.
  template <class Body>
  void parallel(int64_t count, int64_t item_cost, const Body& body) const {
    if (size_ > 1 && count > 1 && capped_product({count, item_cost}) >= 2 * kPieceCost) {
      split(count, item_cost, &body,
            [](const void* erased, int64_t begin, int64_t end, int worker) {
              (*static_cast<const Body*>(erased))(begin, end, worker);
            });
    } else if (count > 0) {
      body(int64_t{0}, count, 0);
    }
  }

  /// The least work that is worth handing to another thread.
  static constexpr int64_t kPieceCost = 8192;

 private:
  using Call = void (*)(const void* body, int64_t begin, int64_t end, int worker);

  void split(int64_t count, int64_t item_cost, const void* body, Call call) const;

  int capacity_;
  int size_;
  Scheduler scheduler_;
};

}  // namespace tenon::cpu
