#include "core/api/model_handles.hpp"

namespace tenon {
namespace {

tenon_model* load_model(tenon_runtime* runtime, const ImportRequest& request,
                        const tenon_options* options) {
  const std::shared_ptr<Runtime>& owner = not_null(runtime, "runtime")->runtime;
  const Config config = owner->model_config(options != nullptr ? &options->options : nullptr);
  return new tenon_model{std::make_shared<const Model>(owner, request, config)};
}

}  // namespace
}  // namespace tenon

using tenon::element_or_null;
using tenon::guarded;
using tenon::not_null;

tenon_error* tenon_model_load(tenon_runtime* runtime, const char* path,
                              const tenon_options* options, tenon_model** model) {
  return guarded([&] {
    not_null(model, "model");
    if (*not_null(path, "path") == '\0') {
      tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "the model's path is empty");
    }
    *model = tenon::load_model(runtime, {.path = path}, options);
  });
}

tenon_error* tenon_model_load_memory(tenon_runtime* runtime, const void* bytes, size_t size,
                                     const tenon_options* options, tenon_model** model) {
  return guarded([&] {
    not_null(model, "model");
    const std::span file(static_cast<const std::byte*>(not_null(bytes, "bytes")), size);
    *model = tenon::load_model(runtime, {.bytes = file}, options);
  });
}

void tenon_model_destroy(tenon_model* model) {
  delete model;
}

size_t tenon_model_input_count(const tenon_model* model) {
  return model != nullptr ? model->model->inputs().size() : 0;
}

const tenon_port* tenon_model_input(const tenon_model* model, size_t index) {
  return model != nullptr ? element_or_null(model->model->inputs(), index) : nullptr;
}

size_t tenon_model_output_count(const tenon_model* model) {
  return model != nullptr ? model->model->outputs().size() : 0;
}

const tenon_port* tenon_model_output(const tenon_model* model, size_t index) {
  return model != nullptr ? element_or_null(model->model->outputs(), index) : nullptr;
}

tenon_error* tenon_model_find_input(const tenon_model* model, const char* name, size_t* index) {
  return guarded([&] {
    const tenon::Model& loaded = *not_null(model, "model")->model;
    *not_null(index, "index") = loaded.find_input(not_null(name, "name"));
  });
}

tenon_error* tenon_model_find_output(const tenon_model* model, const char* name, size_t* index) {
  return guarded([&] {
    const tenon::Model& loaded = *not_null(model, "model")->model;
    *not_null(index, "index") = loaded.find_output(not_null(name, "name"));
  });
}

size_t tenon_model_node_count(const tenon_model* model) {
  return model != nullptr ? model->model->placements().size() : 0;
}

const tenon_placement* tenon_model_node(const tenon_model* model, size_t index) {
  return model != nullptr ? element_or_null(model->model->placements(), index) : nullptr;
}

tenon_error* tenon_model_describe(const tenon_model* model, const char** json) {
  return guarded([&] {
    std::call_once(not_null(model, "model")->described,
                   [model] { model->description = tenon::describe(*model->model); });
    *not_null(json, "json") = model->description.c_str();
  });
}

size_t tenon_model_metadata_count(const tenon_model* model) {
  return model != nullptr ? model->model->metadata().size() : 0;
}

const char* tenon_model_metadata_key(const tenon_model* model, size_t index) {
  return index < tenon_model_metadata_count(model) ? model->model->metadata()[index].first.c_str()
                                                   : nullptr;
}

const char* tenon_model_metadata_value(const tenon_model* model, size_t index) {
  return index < tenon_model_metadata_count(model) ? model->model->metadata()[index].second.c_str()
                                                   : nullptr;
}
