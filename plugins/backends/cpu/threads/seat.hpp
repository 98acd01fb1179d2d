// One thread's part of a loop.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace tenon::cpu {

/// Processors fetch cache lines in pairs.
inline constexpr int kPrivateLineBytes = 128;

/// A range of pieces, and whether the seat's owner is at work, in one word. So an owner cannot be
/// waited for without having taken a piece, and one that comes too late finds nothing to take.
class alignas(kPrivateLineBytes) Seat {
 public:
  /// Only on a seat that is empty and idle.
  void post(int first, int end) {
    state_.store({static_cast<uint16_t>(first), static_cast<uint16_t>(end), 0},
                 std::memory_order_release);
  }

  bool has_pieces() const { return state_.load().has_pieces(); }
  bool owner_is_working() const { return state_.load(std::memory_order_acquire).working != 0; }

  /// For the owner, who is at work from its first piece until it leaves.
  std::optional<int> take() { return claim(true); }
  /// Only once `take` has found the seat empty.
  void leave() { state_.store({}, std::memory_order_release); }
  /// For the others, who keep out of a working owner's way by taking its last piece.
  std::optional<int> steal() { return claim(false); }

 private:
  struct alignas(8) State {
    uint16_t next;
    uint16_t end;
    uint32_t working;

    bool has_pieces() const { return next < end; }
  };

  std::optional<int> claim(bool is_owner) {
    State seen = state_.load(std::memory_order_relaxed);
    while (seen.has_pieces()) {
      State wanted = seen;
      const int piece = is_owner || seen.working == 0 ? wanted.next++ : --wanted.end;
      wanted.working |= is_owner ? 1 : 0;
      if (state_.compare_exchange_weak(seen, wanted, std::memory_order_acq_rel,
                                       std::memory_order_relaxed)) {
        return piece;
      }
    }
    return std::nullopt;
  }

  std::atomic<State> state_{};
};

}  // namespace tenon::cpu
