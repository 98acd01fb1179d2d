// Refuses requests for memory and threads, by replacing operator new, aligned_alloc and
// pthread_create. It sees only Tenon's own requests, since drivers do not survive a refusal.
#pragma once

#include <cstdint>

namespace stress::ration {

enum class Shortage { kOnce, kLasting };

/// Counts requests from 0 again, and refuses the one with this number, and perhaps all later ones.
void begin(int64_t first_refused, Shortage shortage);
/// Refuses no more.
void lift();

/// While one lives, requests are neither counted nor refused.
struct Pause {
  Pause();
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause();
};

template <class Action>
auto unseen(Action action) {
  const Pause pause;
  return action();
}

int64_t requests();
bool has_refused();
/// Those that operator new has given to Tenon, and not got back.
int64_t live_blocks();

}  // namespace stress::ration
