// The C API's handles for models and values.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "core/api/runtime_handles.hpp"
#include "core/model/model.hpp"

struct tenon_model {
  std::shared_ptr<const tenon::Model> model;
  mutable std::once_flag described;
  mutable std::string description;
};

struct tenon_value {
  tenon::Datum datum;
  /// Of a tensor that is on a device, once it has been viewed.
  tenon::Tensor host_copy = {};
};

namespace tenon {

template <class T>
const T* element_or_null(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

}  // namespace tenon
