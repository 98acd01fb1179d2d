// What one session holds on the host and on devices: streams, reusable buffers and its records.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <list>
#include <set>

#include "core/graph/operator.hpp"
#include "core/plan/device_memory.hpp"
#include "tenon/tenon.h"

namespace tenon {

/// A place for tensors that are never alive together. It mostly holds one buffer; the others serve
/// while somebody still shares that one, as a loop does with the last iteration's result.
struct Slot {
  std::array<std::shared_ptr<Buffer>, 3> buffers;
};

/// The session's queue on one backend.
class Lane {
 public:
  explicit Lane(Backend& backend);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  const Backend& backend() const { return *backend_; }
  void* stream() const { return stream_; }
  void queued(tenon_fence fence) { pending_ = std::max(pending_, fence); }
  /// Starts the queued work, so that other streams follow it; or else completes it.
  void flush();
  /// Throws the errors of the queued work.
  void wait();

 private:
  std::shared_ptr<Backend> backend_;
  void* stream_ = nullptr;
  tenon_fence pending_ = 0;
};

class Workspace {
 public:
  explicit Workspace(uint64_t seed = 0) : seed_(seed) {}

  Lane& lane(Backend& backend);
  /// Flushes every lane, and throws the first error.
  void flush();
  /// Waits for all queued work, and throws the first of its errors.
  void finish();

  /// A buffer of the slot that nobody else holds, in a device's memory or (for null) the host's.
  std::shared_ptr<Buffer> acquire(Slot& slot, Backend* memory, size_t bytes);
  /// The same on the host, for copies to or from the device, if that is not null.
  std::shared_ptr<Buffer> acquire_staging(Slot& slot, Backend* device, size_t bytes);
  std::shared_ptr<Buffer> scratch(Backend* memory, size_t bytes);
  /// Between tensors of one size, wherever each of them lives. It has finished with ordinary host
  /// memory on return, but with staging memory only after `flush` and `finish`.
  void copy(const Tensor& from, const Tensor& to);
  /// The tensor itself, or a copy of it on the host.
  Tensor on_host(const Tensor& tensor);

  /// Once the work is finished and the bindings are gone, drops the streams and the scratch memory.
  /// Of all slots, only the caller's `kept_bytes` then count as reserved.
  void trim(uint64_t kept_bytes);

  void begin_run();
  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  void forget_cancel() { cancelled_.store(false, std::memory_order_relaxed); }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void throw_if_cancelled() const;
  uint64_t next_seed();

  void set_profiling(bool enabled) { profiling_ = enabled; }
  bool profiling() const { return profiling_; }
  uint64_t elapsed_ns() const;
  void record(const Node& node, std::string_view backend, std::string_view kernel,
              uint64_t start_ns, uint64_t duration_ns, uint64_t flops = 0);
  /// After a step has recorded its timings, since a plugin's call to record cannot fail the run.
  void charge_for_timings();
  const std::vector<tenon_timing>& timings() const { return timings_; }

  void count_bind() { ++counters_.binds; }
  const tenon_counters& counters() const { return counters_; }

 private:
  template <class Allocate>
  std::shared_ptr<Buffer> acquire_with(Slot& slot, size_t bytes, Allocate allocate);
  void on_every_lane(void (Lane::*action)());
  void retire(std::shared_ptr<Buffer>& place);
  const char* intern(std::string_view text);

  std::list<Lane> lanes_;
  std::vector<std::pair<Backend*, Slot>> scratch_;
  /// Device buffers that queued work may still use.
  std::vector<std::shared_ptr<Buffer>> retired_;

  std::atomic<bool> cancelled_ = false;
  uint64_t seed_;
  uint64_t seeds_drawn_ = 0;

  bool profiling_ = false;
  std::chrono::steady_clock::time_point run_start_;
  std::vector<tenon_timing> timings_;
  MemoryCharge timings_charge_;
  size_t charged_timings_ = 0;
  std::set<std::string, std::less<>> names_;
  tenon_counters counters_{sizeof(tenon_counters)};
};

}  // namespace tenon
