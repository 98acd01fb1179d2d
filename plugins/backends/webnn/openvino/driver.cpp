// The driver for OpenVINO's CPU, GPU and NPU devices.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <openvino/core/version.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/parameter.hpp>
#include <openvino/runtime/core.hpp>
#include <shared_mutex>
#include <sstream>

#include "webnn/openvino/operators.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tenon::delegate::openvino {
namespace {

ov::Core& core() {
  // Never freed: its threads may outlive static objects.
  static auto* const instance = new ov::Core();
  return *instance;
}

/// Calls `body`, and turns OpenVINO's exceptions into Tenon's.
template <class Body>
auto translating_errors(Body body) {
  try {
    return body();
  } catch (const ov::Exception& error) {
    throw Error(TENON_ERROR_DEVICE, std::string("OpenVINO: ") + error.what());
  }
}

ov::Shape ov_shape(const Ints& shape) {
  return {shape.begin(), shape.end()};
}

/// A new request fills a buffer for each input, and frees it once it is given ours. glibc would
/// keep them all, which for lent weights is as costly as a copy.
void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

class OpenvinoGraph : public Graph {
 public:
  explicit OpenvinoGraph(const ov::CompiledModel& model) : model_(model) {}

  void dispatch(std::span<const void* const> inputs,
                std::span<void* const> outputs) const override {
    const auto wrap = [](const ov::Output<const ov::Node>& port, const void* memory) {
      return ov::Tensor(port.get_element_type(), port.get_shape(), const_cast<void*>(memory));
    };
    const std::shared_lock dispatching(dispatching_);
    translating_errors([&] {
      ov::InferRequest request = idle_request();
      const bool is_new = !request;
      if (is_new) {
        request = model_.create_infer_request();
      }
      // Where OpenVINO finds that an output equals an input or another output, the two share one
      // tensor, which is the last that is set. The others are then copied from it.
      for (size_t index = 0; index < outputs.size(); ++index) {
        request.set_output_tensor(index, wrap(model_.output(index), outputs[index]));
      }
      for (size_t index = 0; index < inputs.size(); ++index) {
        request.set_input_tensor(index, wrap(model_.input(index), inputs[index]));
      }
      request.infer();
      for (size_t index = 0; index < outputs.size(); ++index) {
        const ov::Tensor result = request.get_output_tensor(index);
        if (result.data() != outputs[index]) {
          std::memcpy(outputs[index], result.data(), result.get_byte_size());
        }
      }
      if (is_new && input_bytes() >= kLeastTrimmedBytes) {
        return_freed_memory();
      }
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(request));
    });
  }

  std::vector<std::byte> save() const override {
    std::ostringstream stream;
    try {
      model_.export_model(stream);
    } catch (const ov::Exception&) {
      return {};  // not every device can
    }
    if (stream.bad()) {
      return {};  // cut short, for lack of memory
    }
    const std::span bytes = std::as_bytes(std::span(stream.view()));
    return {bytes.begin(), bytes.end()};
  }

  void trim() const override {
    const std::unique_lock alone(dispatching_, std::try_to_lock);
    if (!alone) {
      return;
    }
    idle_.clear();
    try {
      model_.release_memory();
    } catch (const ov::Exception&) {
      // Not every device can.
    }
  }

 private:
  static constexpr size_t kLeastTrimmedBytes = 4 << 20;

  size_t input_bytes() const {
    size_t bytes = 0;
    for (const ov::Output<const ov::Node>& port : model_.inputs()) {
      bytes += ov::shape_size(port.get_shape()) * port.get_element_type().size();
    }
    return bytes;
  }

  /// A request serves one thread at a time. Null if none is idle.
  ov::InferRequest idle_request() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      return {};
    }
    ov::InferRequest request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }

  mutable ov::CompiledModel model_;
  mutable std::shared_mutex dispatching_;
  mutable std::mutex mutex_;
  mutable std::vector<ov::InferRequest> idle_;
};

/// A device, and the properties that its models are compiled with.
struct Target {
  std::string device;
  ov::AnyMap properties;
};

class OpenvinoBuilder : public GraphBuilder {
 public:
  explicit OpenvinoBuilder(const Target& target) : target_(target) {}

  void input(const Operand& operand) override {
    parameters_.push_back(std::make_shared<ov::op::v0::Parameter>(element_type(operand.dtype),
                                                                  ov_shape(operand.shape)));
    define(operand, parameters_.back());
  }

  void constant(const Operand& operand, const Elements& elements) override {
    define(operand, std::make_shared<ov::op::v0::Constant>(
                        element_type(operand.dtype), ov_shape(operand.shape), elements.get(),
                        std::const_pointer_cast<std::byte>(elements)));
  }

  void call(const Call& call) override {
    const Arguments arguments{call, values_of(call.inputs)};
    const Value result =
        translating_errors([&] { return find_operator(call.op)->build(arguments); });
    // A wrong size would overrun an output.
    if (result.get_partial_shape() != ov_shape(call.result.shape) ||
        result.get_element_type() != element_type(call.result.dtype)) {
      throw Error(TENON_ERROR_INTERNAL,
                  "OpenVINO infers another type or shape for " + std::string(call.op));
    }
    define(call.result, result);
  }

  std::unique_ptr<Graph> build(std::span<const Operand> outputs) override {
    return translating_errors([&] {
      ov::ResultVector results;
      for (const Value& value : values_of(outputs)) {
        results.push_back(std::make_shared<ov::op::v0::Result>(value));
      }
      const auto model = std::make_shared<ov::Model>(results, parameters_);
      return std::make_unique<OpenvinoGraph>(
          core().compile_model(model, target_.device, target_.properties));
    });
  }

 private:
  void define(const Operand& operand, const Value& value) {
    values_.resize(std::max(values_.size(), operand.id + 1));
    values_[operand.id] = value;
  }

  std::vector<Value> values_of(std::span<const Operand> operands) const {
    std::vector<Value> values(operands.size());
    std::transform(operands.begin(), operands.end(), values.begin(),
                   [this](const Operand& operand) { return values_[operand.id]; });
    return values;
  }

  const Target& target_;
  ov::ParameterVector parameters_;
  /// By the operand's id.
  std::vector<Value> values_;
};

/// Asks for this kind alone, since listing all devices would load every one of OpenVINO's plugins.
std::vector<std::string> devices_of_kind(const std::string& kind) {
  try {
    return core().get_property(kind, ov::available_devices);
  } catch (const ov::Exception&) {
    return {};  // its plugin, or the system's driver, is missing
  }
}

std::string choose_device(const DeviceRequest& request) {
  constexpr const char* kKinds[] = {"CPU", "GPU", "NPU"};
  std::string kind = kKinds[request.kind];
  std::vector<std::string> devices = devices_of_kind(kind);
  if (devices.empty()) {
    throw Error(TENON_ERROR_UNAVAILABLE, "OpenVINO finds no " + kind + " on this machine");
  }
  if (request.kind == TENON_DEVICE_GPU && request.power_preference != PowerPreference::kDefault) {
    const auto wanted = request.power_preference == PowerPreference::kLowPower
                            ? ov::device::Type::INTEGRATED
                            : ov::device::Type::DISCRETE;
    for (std::string& device : devices) {
      if (core().get_property(device.insert(0, "GPU."), ov::device::type) == wanted) {
        return device;
      }
    }
  }
  return kind;
}

DType choose_precision(const DeviceRequest& request, const std::string& device) {
  const std::vector<std::string> abilities = core().get_property(device, ov::device::capabilities);
  const auto has = [&abilities](const char* ability) {
    return std::find(abilities.begin(), abilities.end(), ability) != abilities.end();
  };
  const bool is_half = request.precision == DType::kFloat16 && has("FP16");
  return is_half || !has("FP32") ? DType::kFloat16 : DType::kFloat32;
}

/// Those that the device does not know are left out.
ov::AnyMap choose_properties(const DeviceRequest& request, const std::string& device,
                             DType precision) {
  // Left to itself, OpenVINO computes in bfloat16, or quantises, where that is quicker.
  ov::AnyMap properties{
      ov::hint::inference_precision(element_type(precision)),
      ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY),
      ov::hint::dynamic_quantization_group_size(0),
      ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY),
      ov::hint::enable_cpu_pinning(false),  // it would pin the application's thread too
  };
  if (request.power_preference == PowerPreference::kLowPower) {
    properties.insert(ov::hint::scheduling_core_type(ov::hint::SchedulingCoreType::ECORE_ONLY));
  } else if (request.power_preference == PowerPreference::kHighPerformance) {
    properties.insert(ov::hint::scheduling_core_type(ov::hint::SchedulingCoreType::PCORE_ONLY));
    properties.emplace("NPU_TURBO", true);
  }
  const std::vector<ov::PropertyName> known = core().get_property(device, ov::supported_properties);
  std::erase_if(properties, [&known](const auto& property) {
    const auto found = std::find(known.begin(), known.end(), property.first);
    return found == known.end() || !found->is_mutable();
  });
  return properties;
}

class OpenvinoDriver : public Driver {
 public:
  explicit OpenvinoDriver(const DeviceRequest& request)
      : is_cpu_(request.kind == TENON_DEVICE_CPU),
        target_{choose_device(request), {}},
        precision_(choose_precision(request, target_.device)),
        name_(core().get_property(target_.device, ov::device::full_name) + ", through OpenVINO " +
              ov::get_openvino_version().buildNumber) {
    target_.properties = choose_properties(request, target_.device, precision_);
  }

  DeviceInfo device() const override {
    return {name_, precision_, is_cpu_ && precision_ == DType::kFloat32, !is_cpu_};
  }

  const Limits* limits(std::string_view op) const override {
    const Operator* found = find_operator(op);
    return found != nullptr ? &found->limits : nullptr;
  }

  std::unique_ptr<GraphBuilder> create_builder() const override {
    return std::make_unique<OpenvinoBuilder>(target_);
  }

  std::unique_ptr<Graph> restore(std::span<const std::byte> saved) const override {
    std::istringstream stream(
        std::string(reinterpret_cast<const char*>(saved.data()), saved.size()));
    try {
      return std::make_unique<OpenvinoGraph>(
          core().import_model(stream, target_.device, target_.properties));
    } catch (const ov::Exception&) {
      return nullptr;  // the system's driver has changed, say
    }
  }

 private:
  bool is_cpu_;
  Target target_;
  DType precision_;
  std::string name_;
};

}  // namespace
}  // namespace tenon::delegate::openvino

tenon::delegate::Driver* tenon_webnn_driver_1(const tenon::delegate::DeviceRequest& request) {
  using namespace tenon::delegate::openvino;
  return translating_errors([&] { return new OpenvinoDriver(request); });
}
