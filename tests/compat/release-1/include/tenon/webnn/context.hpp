// A context chooses where graphs run, holds their tensors, and runs them in order.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tenon/tenon.hpp"
#include "tenon/webnn/operand.hpp"

struct tenon_vulkan_device;  // in tenon/vulkan.h

namespace tenon::webnn {

enum class DeviceType { kCpu, kGpu, kNpu };
enum class PowerPreference { kDefault, kHighPerformance, kLowPower };

struct ContextOptions {
  DeviceType device_type = DeviceType::kCpu;
  PowerPreference power_preference = PowerPreference::kDefault;
};

struct TensorLimits {
  std::vector<DType> data_types;
  int64_t min_rank = 0;
  int64_t max_rank = 0;
};

/// By the specification's names of the operands: "input", "filter", "output".
using OperatorLimits = std::map<std::string, TensorLimits>;

struct OpSupportLimits {
  TensorLimits input;
  TensorLimits constant;
  TensorLimits output;
  /// By the specification's names, such as "convTranspose2d". Every operator is here; one that the
  /// backend never takes has no data types.
  std::map<std::string, OperatorLimits> operators;
};

struct TensorDescriptor {
  DType data_type = DType::kFloat32;
  Sizes shape = {};
  bool readable = false;
  bool writable = false;
  bool exportable_to_gpu = false;
};

class Graph;
class Tensor;

using NamedTensors = std::map<std::string, Tensor>;

/// Copies share one context, which many threads may use. Its calls take effect in the order in
/// which they are made. The last of a context's objects to be destroyed waits for its work.
class Context {
 public:
  /// Throws TENON_ERROR_UNAVAILABLE if there is no device of that type. `settings` are for its
  /// runtime, whose order of backends the options replace.
  explicit Context(const ContextOptions& options = {}, Options settings = {});
  /// On the application's own device, which must outlive it. Its queue is used from the context's
  /// thread: give it `lock_queue`, or leave the queue alone until a call that waits has returned.
  explicit Context(const tenon_vulkan_device& device, Options settings = {});
  /// On the backends that this runtime is configured with.
  explicit Context(Runtime runtime);

  const Runtime& runtime() const;
  /// The backend that is offered each node first, and in whose memory tensors lie.
  const std::string& backend() const;
  /// What that backend takes itself. Other valid calls still build, and fall back to the next.
  const OpSupportLimits& op_support_limits() const;

  /// Computes the listed outputs from buffers on the host, and waits for them.
  void compute(const Graph& graph, const std::map<std::string, ConstBuffer>& inputs,
               const std::map<std::string, Buffer>& outputs) const;

  /// Its elements start as zeros.
  Tensor create_tensor(const TensorDescriptor& descriptor) const;
  /// Copies `count` elements of the source, from `offset` on, to the start of the tensor; by
  /// default all the rest. It does not wait, and the source is not needed afterwards.
  void write_tensor(const Tensor& tensor, ConstBuffer source, size_t offset = 0,
                    std::optional<size_t> count = std::nullopt) const;
  /// Waits for the calls before it. If one that the contents come from has failed, throws its
  /// error.
  void read_tensor(const Tensor& tensor, Buffer destination) const;
  template <class Element = std::byte>
  std::vector<Element> read_tensor(const Tensor& tensor) const;
  /// Waits like a read, and fills in a struct such as tenon_vulkan_buffer with the tensor's place.
  void export_to_gpu(const Tensor& tensor, NativeStruct auto& native) const {
    export_native(tensor, &native);
  }

  /// Queues a run and returns at once. Each of the graph's inputs and outputs needs a tensor.
  void dispatch(const Graph& graph, const NamedTensors& inputs, const NamedTensors& outputs) const;

 private:
  struct State;

  void export_native(const Tensor& tensor, void* native) const;

  std::shared_ptr<State> state_;
};

/// Memory on a context's device. Copies share it, and serve one thread at a time.
class Tensor {
 public:
  const TensorDescriptor& descriptor() const;
  size_t byte_length() const;
  /// Later calls refuse it; those already made still finish.
  void destroy();

 private:
  friend class Context;
  struct State;

  explicit Tensor(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A compiled graph. Copies share it.
class Graph {
 public:
  /// The ordinary model that it is: its ports, its placement, and what a Session takes.
  const Model& model() const { return session_->model(); }

 private:
  friend class Context;
  friend class GraphBuilder;

  Graph(Context context, Model model)
      : context_(std::move(context)), session_(std::make_shared<Session>(std::move(model))) {}

  Context context_;
  /// Only the context's thread runs it.
  std::shared_ptr<Session> session_;
};

template <class Element>
std::vector<Element> Context::read_tensor(const Tensor& tensor) const {
  std::vector<Element> elements(tensor.byte_length() / sizeof(Element));
  read_tensor(tensor, elements);
  return elements;
}

}  // namespace tenon::webnn
