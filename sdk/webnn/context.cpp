#include "tenon/webnn/context.hpp"

#include <algorithm>
#include <set>

#include "tenon/graph.hpp"
#include "webnn/checks.hpp"
#include "webnn/devices.hpp"
#include "webnn/limits.hpp"
#include "webnn/storage.hpp"
#include "webnn/timeline.hpp"

namespace tenon::webnn {
namespace {

/// In the order of a model's ports.
using Bindings = std::vector<std::shared_ptr<Storage>>;

OperandDescriptor descriptor_of(const Port& port) {
  return {port.dtype, port.dims};
}

/// `what` is "inputs" or "outputs".
template <class Named>
void check_names(const Checks& call, const Named& given, const char* what,
                 const std::vector<Port>& ports, bool needs_all) {
  for (const auto& entry : given) {
    const auto is_named = [&entry](const Port& port) { return port.name == entry.first; };
    call.require(std::any_of(ports.begin(), ports.end(), is_named),
                 "{} has '{}', which is none of the graph's {}", what, entry.first, what);
  }
  for (const Port& port : ports) {
    call.require(!needs_all || given.contains(port.name), "{} lacks '{}'", what, port.name);
  }
}

template <class Byte>
Value wrapped(const Checks& call, BasicBuffer<Byte> buffer, const char* what, const Port& port) {
  call.check_buffer(buffer, fmt::format("{}['{}']", what, port.name), descriptor_of(port));
  return Value::wrap({port.dtype, port.dims, const_cast<std::byte*>(buffer.bytes.data())});
}

/// A session would otherwise keep its outputs' memory, and write there in later runs.
void release_outputs(Session& session) {
  for (size_t index = 0; index < session.model().outputs().size(); ++index) {
    session.unset_output(index);
  }
}

void run_dispatch(Session& session, const Bindings& inputs, const Bindings& outputs) noexcept {
  std::exception_ptr failure;
  try {
    for (size_t index = 0; index < inputs.size(); ++index) {
      session.set_input(index, inputs[index]->contents());
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      session.set_output(index, outputs[index]->destination());
    }
    session.run();
    release_outputs(session);
  } catch (...) {
    failure = std::current_exception();
  }
  for (const std::shared_ptr<Storage>& output : outputs) {
    output->overwritten(failure);
  }
}

}  // namespace

struct Tensor::State {
  OperandDescriptor elements() const { return {descriptor.data_type, descriptor.shape}; }

  Context context;
  TensorDescriptor descriptor;
  /// Null once it is destroyed. Jobs share this alone, since they must not own the context.
  std::shared_ptr<Storage> storage;
};

struct Context::State {
  explicit State(Runtime owner) : runtime(std::move(owner)), backend(runtime.first_backend()) {}

  void check_owner(const Checks& call, const Context& owner, std::string_view what) const {
    call.require(owner.state_.get() == this, "{} belongs to another context", what);
  }

  const std::shared_ptr<Storage>& storage_of(const Checks& call, const Tensor& tensor,
                                             std::string_view what) const {
    check_owner(call, tensor.state_->context, what);
    call.require(tensor.state_->storage != nullptr, "{} has been destroyed", what);
    return tensor.state_->storage;
  }

  Bindings bindings(const Checks& call, const NamedTensors& tensors, const char* what,
                    const std::vector<Port>& ports) const {
    check_names(call, tensors, what, ports, true);
    Bindings bound;
    for (const Port& port : ports) {
      const Tensor& tensor = tensors.at(port.name);
      const std::string name = fmt::format("{}['{}']", what, port.name);
      bound.push_back(storage_of(call, tensor, name));
      if (tensor.state_->elements() != descriptor_of(port)) {
        call.reject(fmt::format("{} is {}, but must be {}", name,
                                text_of(tensor.state_->elements()), text_of(descriptor_of(port))));
      }
    }
    return bound;
  }

  Runtime runtime;
  std::string backend;
  std::once_flag probed;
  OpSupportLimits limits;
  Timeline timeline;
};

Context::Context(const ContextOptions& options, Options settings)
    : Context(runtime_for(options, std::move(settings))) {}

Context::Context(const tenon_vulkan_device& device, Options settings)
    : Context(runtime_on(device, std::move(settings))) {}

Context::Context(Runtime runtime) : state_(std::make_shared<State>(std::move(runtime))) {}

const Runtime& Context::runtime() const {
  return state_->runtime;
}

const std::string& Context::backend() const {
  return state_->backend;
}

const OpSupportLimits& Context::op_support_limits() const {
  std::call_once(state_->probed, [this] { state_->limits = probe_limits(*this); });
  return state_->limits;
}

void Context::compute(const Graph& graph, const std::map<std::string, ConstBuffer>& inputs,
                      const std::map<std::string, Buffer>& outputs) const {
  const Checks call("compute");
  const Model& model = graph.model();
  state_->check_owner(call, graph.context_, "graph");
  check_names(call, inputs, "inputs", model.inputs(), true);
  check_names(call, outputs, "outputs", model.outputs(), false);
  call.require(!outputs.empty(), "outputs is empty");
  state_->timeline.call([&] {
    Session& session = *graph.session_;
    for (const Port& port : model.inputs()) {
      session.set_input(port.name, wrapped(call, inputs.at(port.name), "inputs", port));
    }
    release_outputs(session);
    std::vector<size_t> wanted;
    for (const auto& [name, buffer] : outputs) {
      wanted.push_back(model.output_index(name));
      session.set_output(name, wrapped(call, buffer, "outputs", model.outputs()[wanted.back()]));
    }
    session.run(wanted);
  });
}

Tensor Context::create_tensor(const TensorDescriptor& descriptor) const {
  Tensor::State tensor{*this, descriptor, nullptr};
  Checks("createTensor").check_descriptor(tensor.elements(), "descriptor");
  tensor.storage = std::make_shared<Storage>(
      runtime().allocate(backend(), descriptor.data_type, descriptor.shape),
      tensor.elements().byte_length());
  return Tensor(std::make_shared<Tensor::State>(std::move(tensor)));
}

void Context::write_tensor(const Tensor& tensor, ConstBuffer source, size_t offset,
                           std::optional<size_t> count) const {
  const Checks call("writeTensor");
  const std::shared_ptr<Storage>& storage = state_->storage_of(call, tensor, "tensor");
  call.require(tensor.descriptor().writable, "tensor is not writable");
  call.check_element_type(source.element_type, "source", tensor.descriptor().data_type);
  const size_t width = byte_count(source.element_type, 1);
  const size_t length = source.bytes.size() / width;
  call.require(offset <= length, "offset is {}, but source has {} elements", offset, length);
  const size_t taken = count.value_or(length - offset);
  call.require(taken <= length - offset, "count is {}, but source has {} elements after offset",
               taken, length - offset);
  const std::span<const std::byte> part = source.bytes.subspan(offset * width, taken * width);
  call.require(part.size() <= tensor.byte_length(), "source gives {} bytes, but tensor has {}",
               part.size(), tensor.byte_length());
  state_->timeline.post(
      [storage, bytes = std::vector(part.begin(), part.end())] { storage->write(bytes); });
}

void Context::read_tensor(const Tensor& tensor, Buffer destination) const {
  const Checks call("readTensor");
  Storage& storage = *state_->storage_of(call, tensor, "tensor");
  call.require(tensor.descriptor().readable, "tensor is not readable");
  call.check_element_type(destination.element_type, "destination", tensor.descriptor().data_type);
  const size_t bytes = tensor.byte_length();
  call.require(destination.bytes.size() >= bytes, "destination has {} bytes, but tensor has {}",
               destination.bytes.size(), bytes);
  state_->timeline.call([&] { storage.contents().read(destination.bytes.first(bytes)); });
}

void Context::export_native(const Tensor& tensor, void* native) const {
  const Checks call("exportToGPU");
  Storage& storage = *state_->storage_of(call, tensor, "tensor");
  call.require(tensor.descriptor().exportable_to_gpu, "tensor is not exportable");
  state_->timeline.call(
      [&] { handles::check(tenon_value_export(storage.contents().raw(), native)); });
}

void Context::dispatch(const Graph& graph, const NamedTensors& inputs,
                       const NamedTensors& outputs) const {
  const Checks call("dispatch");
  state_->check_owner(call, graph.context_, "graph");
  const Model& model = graph.model();
  Bindings sources = state_->bindings(call, inputs, "inputs", model.inputs());
  Bindings targets = state_->bindings(call, outputs, "outputs", model.outputs());
  std::set<std::shared_ptr<Storage>> used(sources.begin(), sources.end());
  for (size_t index = 0; index < targets.size(); ++index) {
    call.require(used.insert(targets[index]).second,
                 "outputs['{}'] is also an input or another output", model.outputs()[index].name);
  }
  state_->timeline.post(
      [session = graph.session_, sources = std::move(sources), targets = std::move(targets)] {
        run_dispatch(*session, sources, targets);
      });
}

const TensorDescriptor& Tensor::descriptor() const {
  return state_->descriptor;
}

size_t Tensor::byte_length() const {
  return state_->elements().byte_length();
}

void Tensor::destroy() {
  state_->storage.reset();
}

}  // namespace tenon::webnn
