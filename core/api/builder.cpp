#include "core/api/builder_handle.hpp"
#include "core/api/model_handles.hpp"
#include "core/graph/inference.hpp"
#include "core/model/save.hpp"
#include "core/plan/placement.hpp"
#include "core/runtime/from_abi.hpp"

using tenon::guarded;
using tenon::not_null;

tenon_error* tenon_builder_create(tenon_runtime* runtime, tenon_builder** builder) {
  return guarded([&] {
    not_null(builder, "builder");
    *builder = new tenon_builder(not_null(runtime, "runtime")->runtime);
  });
}

void tenon_builder_destroy(tenon_builder* builder) {
  delete builder;
}

tenon_error* tenon_builder_add_input(tenon_builder* builder, const tenon_port* port, tenon_id* id) {
  return guarded([&] {
    not_null(id, "id");
    *id = not_null(builder, "builder")->graph.add_input(*not_null(port, "port"));
  });
}

tenon_error* tenon_builder_add_constant(tenon_builder* builder, const char* name,
                                        const tenon_tensor* elements, tenon_id* id) {
  return guarded([&] {
    not_null(id, "id");
    *id = not_null(builder, "builder")->graph.add_constant(name, *not_null(elements, "elements"));
  });
}

tenon_error* tenon_builder_add_node(tenon_builder* builder, const tenon_node_spec* node,
                                    tenon_id* outputs) {
  return guarded([&] {
    not_null(builder, "builder");
    builder->graph.add_node(*not_null(node, "node"), not_null(outputs, "outputs"));
  });
}

tenon_error* tenon_builder_describe(tenon_builder* builder, tenon_id id, const tenon_port** port) {
  return guarded([&] {
    const tenon::Value& value = not_null(builder, "builder")->graph.value(id);
    const auto entry = builder->ports.try_emplace(id, value.name, value.type).first;
    *not_null(port, "port") = &entry->second.raw();
  });
}

tenon_error* tenon_builder_set_outputs(tenon_builder* builder, size_t count,
                                       const char* const* names, const tenon_id* ids) {
  return guarded([&] {
    tenon::ApplicationGraph& graph = not_null(builder, "builder")->graph;
    std::vector<tenon::Output> outputs;
    outputs.reserve(count);
    for (size_t index = 0; index < count; ++index) {
      outputs.push_back({tenon::text_or_empty(not_null(names, "names")[index]),
                         &graph.value(not_null(ids, "ids")[index])});
    }
    graph.set_outputs(std::move(outputs));
  });
}

tenon_error* tenon_builder_check_backend(const tenon_builder* builder, const char* name) {
  return guarded([&] {
    tenon::Runtime& runtime = *not_null(builder, "builder")->runtime;
    not_null(name, "name");
    const tenon::PlanOptions options{runtime.operators(), {{name, runtime.start_backend(name)}}};
    const tenon::LimitScope scope(builder->graph.limits());
    const std::unique_ptr<tenon::Graph> graph = builder->graph.copy();
    tenon::infer_graph(*graph, options.operators, tenon::Folding::kOff);
    const tenon::Placement placement(*graph, false, options);
  });
}

tenon_error* tenon_builder_build(const tenon_builder* builder, const tenon_options* options,
                                 tenon_model** model) {
  return guarded([&] {
    not_null(model, "model");
    const std::shared_ptr<tenon::Runtime>& runtime = not_null(builder, "builder")->runtime;
    const tenon::Config config =
        runtime->model_config(options != nullptr ? &options->options : nullptr);
    const tenon::ImportRequest request{.built = &builder->graph};
    *model = new tenon_model{std::make_shared<const tenon::Model>(runtime, request, config)};
  });
}

tenon_error* tenon_builder_save(const tenon_builder* builder, const tenon_options* options,
                                const char* format, const char* encoding, const char* path) {
  return guarded([&] {
    tenon::Runtime& runtime = *not_null(builder, "builder")->runtime;
    tenon::save_model(runtime, {.built = &builder->graph},
                      runtime.model_config(options != nullptr ? &options->options : nullptr),
                      {not_null(format, "format"), encoding, not_null(path, "path")});
  });
}
