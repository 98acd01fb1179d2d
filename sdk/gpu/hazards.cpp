#include "gpu/hazards.hpp"

#include <algorithm>

namespace tenon::gpu {
namespace {

bool conflict(const Access& first, const Access& second) {
  const Region& a = first.region;
  const Region& b = second.region;
  return (first.written || second.written) && a.buffer == b.buffer &&
         a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

}  // namespace

bool HazardTracker::needs_barrier(const Dispatch& dispatch) {
  const std::vector<Access>& accesses = dispatch.buffers;
  // After this many, a barrier costs the device less than the search for a conflict costs the host.
  constexpr size_t kMostTracked = 1024;
  const bool must_wait = running_.size() > kMostTracked ||
                         std::find_first_of(accesses.begin(), accesses.end(), running_.begin(),
                                            running_.end(), conflict) != accesses.end();
  if (must_wait) {
    running_.clear();
  }
  running_.insert(running_.end(), accesses.begin(), accesses.end());
  return must_wait;
}

uint64_t most_flops_at_once(const Limits& limits) {
  // A fraction of a second on the slowest GPUs; watchdogs allow two seconds or more.
  constexpr uint64_t kFlopsPerProcessor = 1'000'000'000;
  return kFlopsPerProcessor * limits.processors;
}

std::vector<std::span<const Dispatch>> cut_into_submissions(std::span<const Dispatch> dispatches,
                                                            const Limits& limits) {
  // Shortened dispatches would gain nothing if they were submitted together.
  const uint64_t budget = limits.max_reduction > 0 ? 1 : most_flops_at_once(limits);
  std::vector<std::span<const Dispatch>> pieces;
  do {
    size_t count = 0;
    for (uint64_t flops = 0; count < dispatches.size(); ++count) {
      flops += std::max<uint64_t>(dispatches[count].flops, 1);
      if (flops > budget && count > 0) {
        break;
      }
    }
    pieces.push_back(dispatches.first(count));
    dispatches = dispatches.subspan(count);
  } while (!dispatches.empty());
  return pieces;
}

}  // namespace tenon::gpu
