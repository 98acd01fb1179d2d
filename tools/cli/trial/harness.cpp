#include "tools/cli/trial/harness.hpp"

#include <algorithm>

#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

Runtime runtime_with_only(Options& options, const std::string& backend) {
  // Describing a runtime starts all of its backends, and another's faults are beside the point.
  for (const std::string& other : Runtime(options).backends()) {
    if (other != backend && other != kReference) {
      options.set(other + ".disabled", true);
    }
  }
  // Some backends are described only when they are named.
  Runtime runtime(options.set("runtime.backends", backend));
  if (const std::optional<std::string> reason = runtime.why_unavailable(backend)) {
    bad_input("the backend '{}' is unavailable: {}", backend, *reason);
  }
  return runtime;
}

DType dtype_named(std::string_view name) {
  const auto* found = std::find_if(kDTypeInfo.begin(), kDTypeInfo.end(),
                                   [name](const DTypeInfo& info) { return info.name == name; });
  const bool known = found != kDTypeInfo.end() && found->bits > 0;
  return known ? static_cast<DType>(found - kDTypeInfo.begin()) : DType::kFloat32;
}

Model load_graph(const Runtime& runtime, const TestGraph& graph, const std::string& backends,
                 const LoadSettings& settings) {
  Options options{{"runtime.backends", backends}, {"model.outputs", ""}};
  options.set("runtime.fallback", false)
      .set("runtime.check_buffers", settings.check_buffers)
      .set("model.rewrites", settings.rewrites);
  if (settings.shape_cache > 0) {
    options.set("runtime.shape_cache", settings.shape_cache);
  }
  const std::string file = to_onnx(graph);
  return runtime.load(std::as_bytes(std::span(file)), options);
}

}  // namespace

Harness::Harness(Options options, std::string backend)
    : options_(std::move(options)),
      backend_(std::move(backend)),
      runtime_(runtime_with_only(options_, backend_)),
      description_(Json::parse(runtime_.describe())) {
  for (const Json& library : description_["libraries"].items()) {
    for (const Json& offered : library["backends"].items()) {
      for (const Json& device : offered["devices"].items()) {
        if (offered["name"].text() == backend_ && device["selected"].is_true()) {
          precision_ = dtype_named(device["precision"].text());
        }
      }
    }
  }
}

Model Harness::load_reference(const TestGraph& graph, bool rewrites) const {
  return load_graph(runtime_, graph, kReference, {.rewrites = rewrites, .check_buffers = false});
}

Model Harness::load(const TestGraph& graph, const LoadSettings& settings) const {
  return load(runtime_, graph, settings);
}

Model Harness::load(const Runtime& runtime, const TestGraph& graph,
                    const LoadSettings& settings) const {
  const std::string backends = settings.fallback ? backend_ + "," + kReference : backend_;
  try {
    Model model = load_graph(runtime, graph, backends, settings);
    for (const tenon_placement& placement : model.placement()) {
      if (placement.backend == backend_) {
        return model;
      }
    }
  } catch (const Error& error) {
    // A failure to compile may have the same code, but breaks a promise.
    const std::string_view message = error.what();
    if (error.code() != TENON_ERROR_UNSUPPORTED || !message.starts_with("fallback is off")) {
      throw;
    }
    throw Declined(std::string(trim(split(message, '\n').at(1))));
  }
  throw Declined("no node of it is left for the backend");
}

void feed(Session& session, const Arrays& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    session.set_input(index, inputs[index].value());
  }
}

Arrays outputs_of(Session& session) {
  Arrays outputs;
  for (size_t index = 0; index < session.model().outputs().size(); ++index) {
    outputs.push_back(Array::copy_of(session.output_view(index)));
  }
  return outputs;
}

Arrays run_on(Session& session, const Arrays& inputs) {
  feed(session, inputs);
  session.run();
  return outputs_of(session);
}

Arrays run_once(const Model& model, const Arrays& inputs) {
  Session session(model);
  return run_on(session, inputs);
}

}  // namespace tenon::cli
