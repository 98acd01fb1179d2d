#include "tenon/inspect.h"

#include "core/api/model_handles.hpp"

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

tenon_error* tenon_value_describe(const tenon_value* value, tenon_tensor* tensor) {
  return tenon::guarded([&] {
    if (tenon::not_null(value, "value")->datum.kind != tenon::Kind::kTensor) {
      tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "the value is no tensor");
    }
    *tenon::not_null(tensor, "tensor") = value->datum.tensor.view().raw();
  });
}

const char* tenon_value_backend(const tenon_value* value) {
  const tenon::Backend* device = value != nullptr ? value->datum.tensor.device() : nullptr;
  return device != nullptr ? device->table().name : nullptr;
}
