// A loop, as a scheduler sees it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tenon::cpu {

struct Loop {
  int64_t count;
  int64_t weight;  // the number of pieces that its work would pay for
  const void* body;
  void (*call)(const void* body, int64_t begin, int64_t end, int worker);

  /// Enough to even out the workers' speeds, and if possible the same number for each.
  int pieces_for(int workers) const {
    constexpr int64_t kPiecesPerWorker = 8;
    const int pieces = static_cast<int>(std::min({count, weight, workers * kPiecesPerWorker}));
    return pieces > workers && pieces < count ? pieces - pieces % workers : pieces;
  }

  void run_piece(int piece, int pieces, int worker) const {
    call(body, count * piece / pieces, count * (piece + 1) / pieces, worker);
  }
  void run_whole() const { call(body, 0, count, 0); }
};

}  // namespace tenon::cpu
