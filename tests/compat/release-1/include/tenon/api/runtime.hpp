// Where models and device tensors come from. Include tenon/tenon.hpp.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/api/model.hpp"
#include "tenon/api/options.hpp"
#include "tenon/api/value.hpp"

namespace tenon {
inline namespace api {

/// The configuration, the plugins and their devices.
class Runtime {
 public:
  explicit Runtime(const Options& options = {})
      : log_(options.handle_.get_deleter().log),
        kept_(options.kept_),
        handle_(handles::call<tenon_runtime*>(tenon_runtime_create, options.raw()),
                handles::Deleter<tenon_runtime_destroy>{log_}) {}

  /// `path` is a file, a folder or a URL. `options` may set the keys that are per model.
  Model load(const std::string& path, const Options& options = {}) const {
    return adopt(handles::call<tenon_model*>(tenon_model_load, raw(), path.c_str(), options.raw()));
  }
  /// The bytes are not needed after the call.
  Model load(std::span<const std::byte> bytes, const Options& options = {}) const {
    return adopt(handles::call<tenon_model*>(tenon_model_load_memory, raw(), bytes.data(),
                                             bytes.size(), options.raw()));
  }
  /// Reads a value that a model format stored its own way, such as an ONNX .pb file.
  Value load_value(const std::string& path, tenon_kind kind = TENON_KIND_TENSOR,
                   bool optional = false) const {
    return Value(handles::call<tenon_value*>(tenon_value_load, raw(), path.c_str(), kind, optional),
                 log_);
  }
  /// A tensor with undefined elements, in the memory that a backend computes in.
  Value allocate(const std::string& backend, DType dtype, const std::vector<int64_t>& dims) const {
    return Value(handles::call<tenon_value*>(tenon_value_allocate_on, raw(), backend.c_str(),
                                             static_cast<tenon_dtype>(dtype),
                                             static_cast<int32_t>(dims.size()), dims.data()),
                 log_);
  }
  /// Wraps a buffer or an image on the application's own device. It must outlive the value's use.
  Value import_value(const std::string& backend, const NativeStruct auto& native, DType dtype,
                     const std::vector<int64_t>& dims) const {
    return Value(handles::call<tenon_value*>(tenon_value_import, raw(), backend.c_str(), &native,
                                             static_cast<tenon_dtype>(dtype),
                                             static_cast<int32_t>(dims.size()), dims.data()),
                 log_);
  }

  /// Every backend that was found, available or not.
  std::vector<std::string> backends() const {
    std::vector<std::string> names(tenon_runtime_backend_count(raw()));
    for (size_t index = 0; index < names.size(); ++index) {
      names[index] = tenon_runtime_backend_name(raw(), index);
    }
    return names;
  }
  /// Starts the backend. The result is empty when it is available.
  std::optional<std::string> why_unavailable(const std::string& backend) const {
    try {
      handles::check(tenon_runtime_check_backend(raw(), backend.c_str()));
    } catch (const Error& error) {
      return error.what();
    }
    return std::nullopt;
  }
  /// The available backends that a model uses when nobody chooses, best first.
  std::vector<std::string> default_order() const {
    const std::string_view list = handles::call<const char*>(tenon_runtime_default_order, raw());
    std::vector<std::string> names;
    for (size_t begin = list.find_first_not_of(", "); begin != std::string_view::npos;) {
      const size_t end = list.find(',', begin);
      names.emplace_back(list.substr(begin, end - begin));
      begin = list.find_first_not_of(", ", end);
    }
    return names;
  }
  /// The backend that is offered each node first, under the runtime's own options. It is started.
  std::string first_backend() const {
    return handles::call<const char*>(tenon_runtime_first_backend, raw());
  }
  /// JSON: each folder searched, and each library with its offers or the reason it was refused.
  std::string describe() const { return handles::call<const char*>(tenon_runtime_describe, raw()); }
  /// Has the backends give back memory that they keep for reuse. Runs may be in progress.
  void trim() const { handles::check(tenon_runtime_trim(raw())); }

  tenon_runtime* raw() const { return handle_.get(); }

 private:
  friend class Builder;
  friend class Kernel;

  Model adopt(tenon_model* model) const { return Model(Model::Handle(model, {log_})); }

  handles::SharedLog log_;
  std::vector<std::shared_ptr<void>> kept_;
  std::shared_ptr<tenon_runtime> handle_;
};

}  // namespace api
}  // namespace tenon
