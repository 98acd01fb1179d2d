// A backend that behaves like a GPU: its memory is private, and its work is only queued until
// somebody waits for it. Touching a buffer that has been released is an error, not luck.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "tenon/plugin.hpp"

namespace testdev {

using namespace tenon;
using namespace tenon::plugin;
using Bytes = std::vector<std::byte>;
using Dims = std::vector<int64_t>;

/// Fails one of the calls that can fail.
class Gremlin {
 public:
  /// Calls count from 1.
  explicit Gremlin(int64_t failing_call) : calls_left_(failing_call) {}

  void may_strike(const std::string& call) {
    if (--calls_left_ == 0) {
      throw Error(TENON_ERROR_DEVICE, "a gremlin got into " + call);
    }
  }

 private:
  std::atomic<int64_t> calls_left_;
};

class Heap {
 public:
  void* allocate(size_t bytes) {
    const std::lock_guard lock(mutex_);
    buffers_[++last_handle_] = Bytes(bytes, std::byte{0x7f});
    return reinterpret_cast<void*>(last_handle_);
  }

  void release(void* handle) {
    const std::lock_guard lock(mutex_);
    buffers_.erase(reinterpret_cast<uintptr_t>(handle));
  }

  std::byte* address(void* handle, uint64_t offset, size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = buffers_.find(reinterpret_cast<uintptr_t>(handle));
    if (found == buffers_.end() || offset + bytes > found->second.size()) {
      throw Error(TENON_ERROR_DEVICE, "a buffer is gone, or too small");
    }
    return found->second.data() + offset;
  }

 private:
  std::mutex mutex_;
  std::map<uintptr_t, Bytes> buffers_;
  uintptr_t last_handle_ = 0;
};

class Queue : public Stream {
 public:
  explicit Queue(Gremlin& gremlin) : gremlin_(gremlin) { gremlin.may_strike("create_stream"); }

  Gremlin& gremlin() const { return gremlin_; }

  tenon_fence push(std::function<void()> job) {
    gremlin_.may_strike("run");
    jobs_.push_back(std::move(job));
    return ++last_fence_;
  }

  void wait(tenon_fence /*fence*/) override {
    for (const auto& job : std::exchange(jobs_, {})) {
      gremlin_.may_strike("queued work");
      job();
    }
  }

 private:
  Gremlin& gremlin_;
  std::vector<std::function<void()>> jobs_;
  tenon_fence last_fence_ = 0;
};

struct Array {
  Dims dims;
  Bytes bytes;

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

const std::map<std::string_view, float (*)(float, float)> kArithmetic{
    {"Add", [](float a, float b) { return a + b; }},
    {"Mul", [](float a, float b) { return a * b; }},
    {"Max", [](float a, float b) { return std::max(a, b); }},
};

void compute(Node node, std::vector<Array>& arrays) {
  Array& result = arrays[node.output().index()];
  const std::span first = arrays[node.input(0).index()].as<float>();
  result.bytes.resize(element_count(result.dims) * sizeof(float));
  const std::span out = result.as<float>();
  if (!node.is("Gather")) {
    const std::span second = arrays[node.input(1).index()].as<float>();
    for (size_t at = 0; at < out.size(); ++at) {
      out[at] = kArithmetic.at(node.op())(first[at % first.size()], second[at % second.size()]);
    }
    return;
  }
  const std::span indices = arrays[node.input(1).index()].as<int64_t>();
  for (size_t at = 0; at < out.size(); ++at) {
    if (indices[at] < 0 || indices[at] >= std::ssize(first)) {
      throw Error(TENON_ERROR_DEVICE, "a Gather index is out of range");
    }
    out[at] = first[indices[at]];
  }
}

class Bound : public Binding {
 public:
  Bound(const Partition& partition, std::vector<Array> arrays, Heap& heap, Queue& queue)
      : partition_(partition), arrays_(std::move(arrays)), heap_(heap), queue_(queue) {}

  tenon_fence run(const Run& run) override {
    std::vector<tenon_tensor> inputs;
    for (size_t index = 0; index < partition_.inputs().size(); ++index) {
      inputs.push_back(run.input(index).raw());
    }
    if (partition_.nodes().front().is_data_dependent()) {
      return run_non_zero(run, inputs);
    }
    std::vector<tenon_tensor> outputs;
    for (size_t index = 0; index < partition_.outputs().size(); ++index) {
      outputs.push_back(run.output(index).raw());
    }
    return queue_.push([this, inputs, outputs] {
      read(inputs);
      for (const Node node : partition_.nodes()) {
        compute(node, arrays_);
      }
      for (size_t index = 0; index < outputs.size(); ++index) {
        write(arrays_[partition_.outputs()[index].index()].bytes, outputs[index]);
      }
    });
  }

 private:
  void read(const std::vector<tenon_tensor>& inputs) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const Operand operand = partition_.inputs()[index];
      Array& array = arrays_[operand.index()];
      const size_t bytes = byte_count(operand.dtype(), element_count(array.dims));
      const std::byte* from = heap_.address(inputs[index].buffer, inputs[index].offset, bytes);
      array.bytes.assign(from, from + bytes);
    }
  }

  void write(std::span<const std::byte> bytes, const tenon_tensor& to) {
    std::copy(bytes.begin(), bytes.end(), heap_.address(to.buffer, to.offset, bytes.size()));
  }

  tenon_fence run_non_zero(const Run& run, const std::vector<tenon_tensor>& inputs) {
    queue_.wait(0);
    read(inputs);
    const std::span values = arrays_[partition_.nodes().front().input(0).index()].as<float>();
    Dims found;
    for (size_t at = 0; at < values.size(); ++at) {
      if (values[at] != 0) {
        found.push_back(static_cast<int64_t>(at));
      }
    }
    write(std::as_bytes(std::span(found)),
          run.allocate_output(0, Dims{1, std::ssize(found)}).raw());
    return 0;
  }

  const Partition& partition_;
  std::vector<Array> arrays_;
  Heap& heap_;
  Queue& queue_;
};

class Compiled : public Program {
 public:
  Compiled(const Partition& partition, Heap& heap, int64_t largest_input)
      : partition_(partition),
        constants_(partition.operands().size()),
        heap_(heap),
        largest_input_(largest_input) {
    for (const Operand operand : partition.operands()) {
      if (operand.is_constant()) {
        const OpenConstant constant(operand);
        const auto* first = static_cast<const std::byte*>(constant.data());
        constants_[operand.index()].bytes.assign(first, first + constant.bytes());
      }
    }
  }

  std::unique_ptr<Binding> bind(const Shapes& shapes, Stream* stream) const override {
    auto& queue = static_cast<Queue&>(*stream);
    queue.gremlin().may_strike("bind");
    for (const Operand input : partition_.inputs()) {
      if (largest_input_ > 0 && shapes[input].size() > largest_input_) {
        throw Error(TENON_ERROR_OUT_OF_MEMORY, "the input is too large for the device");
      }
    }
    std::vector<Array> arrays = constants_;
    for (const Operand operand : partition_.operands()) {
      const std::span dims = shapes[operand].dims();
      arrays[operand.index()].dims.assign(dims.begin(), dims.end());
    }
    return std::make_unique<Bound>(partition_, arrays, heap_, queue);
  }

 private:
  Partition partition_;
  std::vector<Array> constants_;
  Heap& heap_;
  int64_t largest_input_;
};

class TestDevice : public DeviceBackend {
 public:
  static constexpr const char* kName = "testdev";

  static std::vector<Option> options() {
    return {
        {"ops", TENON_OPTION_TEXT, "Add Mul Max Gather NonZero", "the operators that it takes"},
        {"broken_compiler", TENON_OPTION_BOOL, "false", "fail every compile"},
        {"largest_input", TENON_OPTION_COUNT, "0", "fail to bind more elements than this"},
        {"failing_call", TENON_OPTION_COUNT, "0", "which call of its sessions fails, from 1"},
    };
  }

  TestDevice(Context /*context*/, const Settings& settings)
      : ops_(" " + settings.text("ops") + " "),
        broken_compiler_(settings.flag("broken_compiler")),
        largest_input_(settings.count("largest_input")),
        gremlin_(settings.count("failing_call")) {}

  std::vector<Device> devices() const override { return {{"test device", TENON_DEVICE_GPU}}; }

  Refusal claim(Node node) const override {
    if (ops_.find(" " + std::string(node.op()) + " ") == std::string::npos) {
      return "not one of its operators";
    }
    const Operand data = node.input(0);
    if (data.dtype() != DType::kFloat32 || node.input_count() > 2) {
      return "float32 only";
    }
    if (!kArithmetic.contains(node.op())) {
      return data.rank() == 1 ? Refusal() : "vectors only";
    }
    const auto fills_output = [&node](Operand input) {
      const std::span dims = input.dims();
      const std::span wanted = node.output().dims();
      return input.rank() == 0 || (input.rank() > 0 && std::equal(dims.begin(), dims.end(),
                                                                  wanted.begin(), wanted.end()));
    };
    return fills_output(data) && fills_output(node.input(1)) ? Refusal() : "no broadcasting";
  }

  std::unique_ptr<Program> compile(const Partition& partition) override {
    if (broken_compiler_) {
      throw Error(TENON_ERROR_DEVICE, "the compiler is broken");
    }
    return std::make_unique<Compiled>(partition, heap_, largest_input_);
  }

  std::unique_ptr<Stream> create_stream() override { return std::make_unique<Queue>(gremlin_); }

  void* allocate(uint64_t bytes) override {
    gremlin_.may_strike("allocate");
    return heap_.allocate(bytes);
  }
  void release(void* buffer) noexcept override { heap_.release(buffer); }

  void upload(Stream* stream, std::span<const std::byte> from, void* buffer,
              uint64_t offset) override {
    stream->wait(0);
    gremlin_.may_strike("upload");
    std::copy(from.begin(), from.end(), heap_.address(buffer, offset, from.size()));
  }

  void download(Stream* stream, void* buffer, uint64_t offset, std::span<std::byte> to) override {
    stream->wait(0);
    gremlin_.may_strike("download");
    std::copy_n(heap_.address(buffer, offset, to.size()), to.size(), to.begin());
  }

 private:
  std::string ops_;
  bool broken_compiler_;
  int64_t largest_input_;
  Gremlin gremlin_;
  Heap heap_;
};

}  // namespace testdev

TENON_PLUGIN("1.0", testdev::TestDevice)
