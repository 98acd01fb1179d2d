// Splits loops over threads, at a cost per loop well under a microsecond.
#pragma once

#include <cstdint>
#include <memory>

namespace tenon::cpu {

/// The calling thread works too, and waits only for helpers that have begun a piece. So a loop ends
/// even if TBB never lends a thread, and one that finds the helpers busy runs on its own.
class ThreadPool {
 public:
  /// 0 asks for as many threads as the process may use.
  explicit ThreadPool(int64_t threads);
  ~ThreadPool();

  int size() const { return size_; }

  /// Calls `body(begin, end, worker)` on pieces that cover [0, count). `worker` is below size(),
  /// and no two calls at one time share it. Worker w starts on the w-th part of the range, so that
  /// loops over the same data find it in the same cache.
  ///
  /// `item_cost` is roughly the number of elements that one item reads and writes; cheap loops are
  /// not split. `body` must not throw.
  template <class Body>
  void parallel(int64_t count, int64_t item_cost, const Body& body) const {
    if (size_ > 1 && count > 1 && count * item_cost >= 2 * kPieceCost) {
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
  class Team;
  struct Arena;

  void split(int64_t count, int64_t item_cost, const void* body, Call call) const;

  int size_;
  std::shared_ptr<Team> team_;  // helpers may outlive the pool by a moment
  std::unique_ptr<Arena> arena_;
};

}  // namespace tenon::cpu
