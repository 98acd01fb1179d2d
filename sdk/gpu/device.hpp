// All that a graphics API must provide to run the kernel library. Failures are thrown as Error.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenon/plugin/backend.hpp"

namespace tenon::gpu {

/// What the optional calls do by default.
[[noreturn]] inline void refuse_interop() {
  throw Error(TENON_ERROR_UNSUPPORTED, "this backend shares no objects with the application");
}

/// The GLSL extension through which kernels reach matrix units: float16 terms and float32 sums, in
/// subgroups of 32. Each is better than the one before.
enum class Matrices {
  kNone,
  kNv,         // GL_NV_cooperative_matrix
  kKhr,        // GL_KHR_cooperative_matrix
  kWorkgroup,  // that, and GL_NV_cooperative_matrix2
};

/// The library's own kernels need workgroups of so many threads.
inline constexpr int kLargestWorkgroup = 256;
/// Limits::max_loop_iterations of a software driver.
inline constexpr int64_t kSoftwareLoopIterations = 65000;

struct Limits {
  /// The most that a kernel can see through one binding.
  uint64_t max_region_bytes = 0;
  /// The most that one allocation can hold; no less than the above.
  uint64_t max_buffer_bytes = 0;
  /// The offset of a bound region is a multiple of this, and this of 16.
  uint64_t offset_alignment = 0;
  std::array<uint32_t, 3> max_groups{};
  uint32_t max_buffers_per_kernel = 0;
  uint32_t shared_memory_bytes = 0;
  /// In a workgroup of any shape with at most 64 along z.
  uint32_t max_threads = 1024;
  /// Of all the loops of one invocation together. Software drivers stop silently beyond it.
  int64_t max_loop_iterations = 0;
  /// How many workgroups run side by side, one on each processor. It may be an estimate.
  uint32_t processors = 0;
  /// Whether the terms of products are to be stored as float16, by GL_EXT_shader_16bit_storage.
  bool half_storage = false;
  Matrices matrices = Matrices::kNone;  // only with half storage
  /// Whether kernels may rely on which lane holds which element of a matrix, once that is checked.
  bool may_use_lanes = false;
  /// The most terms that one dispatch may combine into a result: 0 for any number, or at least 16.
  /// Not with half storage.
  int64_t max_reduction = 0;
  /// Whether the memory of intermediate tensors stays allocated between runs.
  bool keeps_scratch = true;
};

/// Device memory, with undefined contents at first. It may be dropped by any thread, at any time:
/// a queue keeps alive what its submitted work needs.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  virtual ~Buffer() = default;
  virtual uint64_t bytes() const = 0;
  /// Unlike its address, this is never reused.
  uint64_t id() const { return id_; }
  /// For staging memory, where the host sees it.
  virtual std::byte* mapped() const { return nullptr; }

 private:
  static inline std::atomic<uint64_t> next_id_ = 1;
  uint64_t id_ = next_id_++;
};

struct Region {
  Buffer* buffer = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// A GLSL 4.50 compute shader, with std430 storage buffers at bindings 0, 1, ... and at most 128
/// bytes of push constants.
struct Shader {
  std::string name;
  std::string source;
  uint32_t buffer_count = 0;
  /// Optional. Sees the SPIR-V before a driver does, and may throw.
  std::function<void(std::span<const uint32_t>)> inspect = nullptr;
};

/// A compiled shader. Its device keeps it until a `trim` finds that nobody shares it.
class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  virtual ~Pipeline() = default;
};

struct Access {
  Region region;  // not empty
  bool written = false;
};

struct Dispatch {
  const Pipeline* pipeline = nullptr;
  std::vector<Access> buffers;
  std::vector<uint32_t> push_constants;
  std::array<uint32_t, 3> groups{};
  /// A rough cost, by which long lists are cut into submissions that no watchdog objects to.
  uint64_t flops = 0;
};

struct Interval {
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
};

/// Dispatches that are ready to be submitted any number of times, while their buffers exist. They
/// take effect in order, but neighbours run together unless one writes what the other touches.
/// It is destroyed before its queue, perhaps while its work is still running.
class Recording {
 public:
  virtual ~Recording() = default;
  /// For one that was recorded with `timed` and has been waited for: an interval for each
  /// dispatch, counted from the first. Empty if the device has no clock.
  virtual std::vector<Interval> timings() const = 0;
};

/// Work that takes effect in order. It serves one thread at a time; `wait` comes from Stream.
/// Any work may be put off until the next call of `download`, `flush`, `wait` or `finish`.
class Queue : public plugin::Stream {
 public:
  /// Has finished with `from` on return. Offsets and sizes need no alignment.
  virtual void upload(std::span<const std::byte> from, Buffer& to, uint64_t offset) = 0;
  virtual void download(Buffer& from, uint64_t offset, std::span<std::byte> to) = 0;

  /// Timed dispatches run one after another.
  virtual std::unique_ptr<Recording> record(std::span<const Dispatch> dispatches, bool timed) = 0;
  /// Queues the work, and returns the fence that follows it.
  virtual tenon_fence submit(Recording& recording) = 0;
  /// Completes everything, after which other queues see its results.
  virtual void finish() = 0;

  // The rest is optional.

  /// Starts everything, and returns the fence that follows it (0 if it is complete). What other
  /// queues are given afterwards sees its results.
  virtual tenon_fence flush() {
    finish();
    return 0;
  }
  /// The first bytes of one buffer to the start of another. Either may be staging memory, which the
  /// host may touch again once the fence of the next `flush` has been waited for.
  virtual void copy(Buffer& from, Buffer& to, uint64_t bytes) {
    std::vector<std::byte> on_host(bytes);
    download(from, 0, on_host);
    upload(on_host, to, 0);
  }
  /// A buffer may mirror what kernels cannot bind, such as an imported image. `refresh` is called
  /// before each use of a tensor's buffer, to fill a mirror; `publish` after each write.
  virtual void refresh(Buffer& /*buffer*/) {}
  virtual void publish(Buffer& /*buffer*/) {}
  /// The work from here to the next `flush` waits for the application's objects, and then signals.
  virtual void synchronise(plugin::Native /*sync*/) { refuse_interop(); }
};

/// Safe from any thread. It outlives all that it makes.
class Device {
 public:
  virtual ~Device() = default;
  virtual const Limits& limits() const = 0;

  /// The size is rounded up to a positive multiple of 16.
  virtual std::shared_ptr<Buffer> allocate(uint64_t bytes) = 0;
  /// Compiles in parallel. Sources that it has seen before cost nothing.
  virtual std::vector<const Pipeline*> build(std::span<const Shader> shaders) = 0;
  /// Destroys the pipelines that nobody shares.
  virtual void trim() = 0;
  virtual std::unique_ptr<Queue> create_queue() = 0;

  // The rest is optional.

  /// Host-cached memory for Queue::copy, which must then be overridden. Null if there is none.
  virtual std::shared_ptr<Buffer> allocate_staging(uint64_t /*bytes*/) { return nullptr; }
  /// The application's buffer or image, as a tensor of this type and shape that starts at offset 0.
  /// Kernels bind its bytes rounded up to a positive multiple of 16.
  virtual std::shared_ptr<Buffer> import_buffer(plugin::Native /*native*/, TensorView /*shape*/) {
    refuse_interop();
  }
  virtual void export_buffer(const Buffer& /*buffer*/, plugin::Native /*native*/) {
    refuse_interop();
  }
};

}  // namespace tenon::gpu
