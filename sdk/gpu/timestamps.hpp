// From a device's timestamps to the timings of a recording.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "gpu/device.hpp"

namespace tenon::gpu {

/// `ticks` has the time before the first dispatch, and then the time after each.
inline std::vector<Interval> intervals_between(std::span<const uint64_t> ticks,
                                               double nanoseconds_per_tick) {
  const auto between = [&](size_t from, size_t to) {
    const uint64_t elapsed = std::max(ticks[to], ticks[from]) - ticks[from];  // clocks wrap around
    return static_cast<uint64_t>(static_cast<double>(elapsed) * nanoseconds_per_tick);
  };
  std::vector<Interval> intervals;
  intervals.reserve(ticks.size());
  for (size_t index = 0; index + 1 < ticks.size(); ++index) {
    intervals.push_back({between(0, index), between(index, index + 1)});
  }
  return intervals;
}

}  // namespace tenon::gpu
