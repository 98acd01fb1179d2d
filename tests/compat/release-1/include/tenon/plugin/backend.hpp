// The classes that a backend derives from. plugin.h says what each call promises.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/plugin/graph.hpp"
#include "tenon/plugin/native.hpp"
#include "tenon/plugin/options.hpp"

namespace tenon::plugin {

struct Device {
  std::string name;
  tenon_device_kind kind = TENON_DEVICE_CPU;
  DType precision = DType::kFloat32;
  bool selected = true;
};

/// The shape of every operand at bind, and the elements of those that decide a shape.
class Shapes {
 public:
  explicit Shapes(const tenon_tensor* operands) : operands_(operands) {}

  TensorView operator[](Operand operand) const { return operands_[operand.index()]; }

 private:
  const tenon_tensor* operands_;
};

/// One run of one partition.
class Run {
 public:
  explicit Run(const tenon_run_args& args) : args_(args) {}

  TensorView input(size_t index) const { return args_.inputs[index]; }
  TensorView output(size_t index) const { return args_.outputs[index]; }
  TensorView scratch() const { return args_.scratch; }

  /// For a node whose output sizes depend on data.
  TensorView allocate_output(size_t index, std::span<const int64_t> dims) const {
    tenon_tensor tensor{};
    const auto rank = static_cast<int32_t>(dims.size());
    check(host->run_allocate_output(args_.run, index, rank, dims.data(), &tensor));
    return tensor;
  }

  void throw_if_cancelled() const {
    if (host->run_cancelled(args_.run) != 0) {
      throw Error(TENON_ERROR_CANCELLED, "the run was cancelled");
    }
  }

  bool profiling() const { return args_.profiling != 0; }
  void record(size_t node, const char* kernel, uint64_t start_ns, uint64_t duration_ns,
              uint64_t flops) const {
    host->run_record(args_.run, node, kernel, start_ns, duration_ns, flops);
  }

 private:
  const tenon_run_args& args_;
};

/// A session's ordered queue of work, for backends that finish after `run` returns.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual void wait(tenon_fence fence) = 0;
};

/// A program at one set of shapes.
class Binding {
 public:
  virtual ~Binding() = default;
  virtual uint64_t scratch_bytes() const { return 0; }
  /// Returns 0 when the work is done, or the fence that follows it in the stream.
  virtual tenon_fence run(const Run& run) = 0;
};

/// A compiled partition, shared by threads.
class Program {
 public:
  virtual ~Program() = default;
  virtual std::unique_ptr<Binding> bind(const Shapes& shapes, Stream* stream) const = 0;
};

/// Empty to take a node; otherwise the reason for declining it.
using Refusal = std::optional<std::string>;

/// One instance per runtime, shared by threads. A derived class also provides
///   static constexpr const char* kName;
///   a constructor from (Context, const Settings&)
/// and may hide the constants and options(). A constructor from (Context, const
/// Settings&, Native) lets an application supply the device.
class Backend {
 public:
  static constexpr int32_t kPriority = 0;
  /// Whether it compiles only for known sizes; see TENON_BACKEND_FIXED_SHAPES.
  static constexpr bool kFixedShapes = false;
  /// See TENON_BACKEND_SECOND_CHOICE.
  static constexpr bool kSecondChoice = false;
  static std::vector<Option> options() { return {}; }

  virtual ~Backend() = default;
  virtual std::vector<Device> devices() const = 0;
  virtual Refusal claim(Node node) const = 0;
  /// Override it to be offered a quantised node whole, with its conversions on either side.
  virtual Refusal claim_group(const Partition& /*group*/) const { return "it takes no groups"; }
  virtual std::unique_ptr<Program> compile(const Partition& partition) = 0;
  virtual std::unique_ptr<Stream> create_stream() { return nullptr; }
  /// Override it to have the device checked in a child process. It throws if an answer is wrong.
  virtual void self_test() {}
  /// The selected device and its driver's version, for which the verdict on `self_test` holds.
  virtual std::string identity() const { return {}; }
  /// Override it to give back memory that is kept for reuse. Runs may be in progress.
  virtual void trim() {}
};

/// A backend whose tensors live in private memory.
class DeviceBackend : public Backend {
 public:
  virtual void* allocate(uint64_t bytes) = 0;
  virtual void release(void* buffer) noexcept = 0;
  virtual void upload(Stream* stream, std::span<const std::byte> from, void* buffer,
                      uint64_t offset) = 0;
  virtual void download(Stream* stream, void* buffer, uint64_t offset, std::span<std::byte> to) = 0;
};

struct Staging {
  void* buffer = nullptr;
  void* data = nullptr;
};

/// A device that works on while the host does, or that an application shares; see tenon_interop.
class InteropBackend : public DeviceBackend {
 public:
  virtual tenon_fence flush(Stream& stream) = 0;
  virtual void copy(Stream& stream, void* from, void* to, uint64_t bytes) = 0;
  virtual Staging allocate_staging(uint64_t bytes) = 0;
  virtual void* import_buffer(Native native, TensorView shape) = 0;
  virtual void export_buffer(void* buffer, Native native) = 0;
  virtual void synchronise(Stream& stream, Native native) = 0;
};

}  // namespace tenon::plugin
