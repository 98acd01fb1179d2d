// Your own GPU operators, for C++20: kernel.h with ownership and exceptions.
//
//   tenon::add_kernel_file(runtime, "scaled_add.kernel.json");
//   tenon::Kernel kernel(runtime, "com.example::ScaledAdd");
//   std::vector<tenon::Value> results = kernel.set("alpha", 0.5).run({a, b});
#pragma once

#include "tenon/kernel.h"
#include "tenon/tenon.hpp"

namespace tenon {
inline namespace api {

/// Registers an operator, as if its spec lay in a plugin folder.
inline void add_kernel(const Runtime& runtime, const std::string& spec, const std::string& body,
                       const std::string& body_name = "body") {
  handles::check(
      tenon_runtime_add_kernel(runtime.raw(), spec.c_str(), body.c_str(), body_name.c_str()));
}

inline void add_kernel_file(const Runtime& runtime, const std::string& path) {
  handles::check(tenon_runtime_add_kernel_file(runtime.raw(), path.c_str()));
}

/// Runs one kernel on tensors, without a model. It serves one thread at a time.
class Kernel {
 public:
  using Values = std::vector<std::reference_wrapper<const Value>>;

  /// `name` is "domain::Name". `options` choose the backend, as for Runtime::load.
  Kernel(const Runtime& runtime, const std::string& name, const Options& options = {})
      : handle_(handles::call<tenon_kernel*>(tenon_kernel_create, runtime.raw(), name.c_str(),
                                             options.raw()),
                {runtime.log_}) {}

  /// Sets a config value or a parameter for later runs. A parameter never causes a compile.
  Kernel& set(const std::string& name, double value) {
    handles::check(tenon_kernel_set(raw(), name.c_str(), value));
    return *this;
  }
  Kernel& set_choice(const std::string& name, const std::string& choice) {
    handles::check(tenon_kernel_set_choice(raw(), name.c_str(), choice.c_str()));
    return *this;
  }

  /// Returns new values, on the device.
  std::vector<Value> run(const Values& inputs) {
    std::vector<tenon_value*> made(tenon_kernel_output_count(raw()));
    std::vector<Value> outputs;
    outputs.reserve(made.size());
    run_raw(inputs, made);
    for (tenon_value* output : made) {
      outputs.push_back(Value(output, handle_.get_deleter().log));
    }
    return outputs;
  }
  /// Writes into tensors that have the results' types and shapes.
  void run(const Values& inputs, const Values& outputs) {
    std::vector<tenon_value*> given = raws_of(outputs);
    run_raw(inputs, given);
  }

  tenon_kernel* raw() const { return handle_.get(); }

 private:
  static std::vector<tenon_value*> raws_of(const Values& values) {
    std::vector<tenon_value*> raws;
    raws.reserve(values.size());
    for (const Value& value : values) {
      raws.push_back(value.raw());
    }
    return raws;
  }

  void run_raw(const Values& inputs, std::span<tenon_value*> outputs) {
    handles::check(tenon_kernel_run(raw(), raws_of(inputs).data(), inputs.size(), outputs.data(),
                                    outputs.size()));
  }

  handles::Unique<tenon_kernel, tenon_kernel_destroy> handle_;
};

}  // namespace api
}  // namespace tenon
