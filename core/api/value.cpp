#include "core/api/model_handles.hpp"
#include "core/model/session.hpp"
#include "core/runtime/configured_limits.hpp"

namespace tenon {
namespace {

/// The dimensions of a tensor that the caller describes, once they are known to make sense.
Ints checked_dims(tenon_dtype dtype, int32_t rank, const int64_t* dims) {
  if (bits_of(static_cast<DType>(dtype)) == 0) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} is not the number of an element type", dtype);
  }
  if (rank < 0) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "a tensor cannot have rank {}", rank);
  }
  Ints sizes = rank > 0 ? Ints(not_null(dims, "dims"), dims + rank) : Ints();
  try {
    checked_element_count(sizes);
  } catch (const Error& error) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT, error.what());
  }
  return sizes;
}

Tensor wrap_tensor(const tenon_tensor& tensor) {
  const auto dtype = static_cast<DType>(tensor.dtype);
  Ints dims = checked_dims(tensor.dtype, tensor.rank, tensor.dims);
  const size_t bytes = byte_count(dtype, element_count(dims));
  if (bytes == 0) {
    return {dtype, std::move(dims)};
  }
  if (reinterpret_cast<uintptr_t>(not_null(tensor.data, "data")) % byte_count(dtype, 1) != 0) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the data is not aligned for {} elements", name_of(dtype));
  }
  return {dtype, std::move(dims), borrow_host(tensor.data, bytes)};
}

/// A format hands over a stored value as a graph with that one output.
Datum load_value(const std::shared_ptr<Runtime>& runtime, const ImportRequest& request) {
  if (request.value_kind != Kind::kTensor && request.value_kind != Kind::kSequence) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "a stored value is a tensor or a sequence");
  }
  const auto model = std::make_shared<const Model>(runtime, request, Config());
  if (model->outputs().empty()) {
    return {};
  }
  Session session(model);
  session.run({});
  return session.output(0);
}

const Tensor& tensor_of(const tenon_value* value) {
  if (not_null(value, "value")->datum.kind != Kind::kTensor) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the value is no tensor");
  }
  return value->datum.tensor;
}

/// Null for `reference`.
std::shared_ptr<Backend> backend_of(tenon_runtime* runtime, const char* name) {
  return not_null(runtime, "runtime")->runtime->start_backend(not_null(name, "backend"));
}

/// Gives the caller a handle to what `make` returns.
template <class Make>
tenon_error* new_value(tenon_value** value, Make make) {
  return guarded([&] {
    not_null(value, "value");
    *value = new tenon_value{make()};
  });
}

}  // namespace
}  // namespace tenon

using tenon::guarded;
using tenon::Kind;
using tenon::new_value;
using tenon::not_null;

tenon_error* tenon_value_wrap(const tenon_tensor* tensor, tenon_value** value) {
  return new_value(value, [&] { return tenon::wrap_tensor(*not_null(tensor, "tensor")); });
}

tenon_error* tenon_value_allocate(tenon_dtype dtype, int32_t rank, const int64_t* dims,
                                  tenon_value** value) {
  return new_value(value, [&] {
    return tenon::Tensor(static_cast<tenon::DType>(dtype), tenon::checked_dims(dtype, rank, dims));
  });
}

tenon_error* tenon_value_allocate_on(tenon_runtime* runtime, const char* backend, tenon_dtype dtype,
                                     int32_t rank, const int64_t* dims, tenon_value** value) {
  return new_value(value, [&] {
    const auto type = static_cast<tenon::DType>(dtype);
    const tenon::Ints sizes = tenon::checked_dims(dtype, rank, dims);
    const auto owner = tenon::backend_of(runtime, backend);
    const tenon::Limits limits =
        tenon::configured_limits(*runtime->runtime, runtime->runtime->config());
    const tenon::LimitScope scope(limits);
    tenon::check_rank(sizes.size(), "the value");
    tenon::check_tensor_bytes(type, sizes);
    const size_t bytes = tenon::byte_count(type, tenon::element_count(sizes));
    return tenon::Tensor(type, sizes, tenon::allocate_in(owner ? owner->memory() : nullptr, bytes));
  });
}

tenon_error* tenon_value_import(tenon_runtime* runtime, const char* backend, const void* native,
                                tenon_dtype dtype, int32_t rank, const int64_t* dims,
                                tenon_value** value) {
  return new_value(value, [&] {
    return tenon::import_tensor(
        tenon::backend_of(runtime, backend).get(), tenon::checked_native(native, "native"),
        static_cast<tenon::DType>(dtype), tenon::checked_dims(dtype, rank, dims));
  });
}

tenon_error* tenon_value_export(const tenon_value* value, void* native) {
  return guarded([&] {
    const tenon::Tensor& tensor = tenon::tensor_of(value);
    tenon::checked_native(native, "native");
    const tenon::Backend* device = tensor.device();
    if (device == nullptr) {
      tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "the value is on the host, not on a device");
    }
    tenon::check(tenon::interop_of(device).export_buffer(device->instance(),
                                                         tensor.buffer()->handle, native));
  });
}

tenon_error* tenon_value_sequence(const tenon_value* const* items, size_t count,
                                  tenon_value** value) {
  return new_value(value, [&] {
    std::vector<tenon::Tensor> tensors;
    for (size_t index = 0; index < count; ++index) {
      const tenon::Datum& item = not_null(not_null(items, "items")[index], "items[i]")->datum;
      if (item.kind != Kind::kTensor) {
        tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "item {} of the sequence is no tensor", index);
      }
      tensors.push_back(item.tensor);
    }
    return tensors;
  });
}

tenon_error* tenon_value_none(tenon_value** value) {
  return new_value(value, [] { return tenon::Datum(); });
}

tenon_error* tenon_value_load(tenon_runtime* runtime, const char* path, tenon_kind kind,
                              int32_t optional, tenon_value** value) {
  return new_value(value, [&] {
    return tenon::load_value(not_null(runtime, "runtime")->runtime,
                             {not_null(path, "path"), {}, static_cast<Kind>(kind), optional != 0});
  });
}

void tenon_value_destroy(tenon_value* value) {
  delete value;
}

tenon_kind tenon_value_kind(const tenon_value* value) {
  return static_cast<tenon_kind>(value != nullptr ? value->datum.kind : Kind::kNone);
}

tenon_error* tenon_value_describe(const tenon_value* value, tenon_tensor* tensor) {
  return guarded([&] {
    if (not_null(value, "value")->datum.kind != tenon::Kind::kTensor) {
      tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "the value is no tensor");
    }
    *not_null(tensor, "tensor") = value->datum.tensor.view().raw();
  });
}

const char* tenon_value_backend(const tenon_value* value) {
  const tenon::Backend* device = value != nullptr ? value->datum.tensor.device() : nullptr;
  return device != nullptr ? device->table().name : nullptr;
}

tenon_error* tenon_value_view(tenon_value* value, tenon_tensor* view) {
  return guarded([&] {
    const tenon::Tensor& tensor = tenon::tensor_of(value);
    if (tensor.device() != nullptr) {
      if (!value->host_copy.buffer()) {
        value->host_copy = tenon::Tensor(tensor.dtype(), tensor.dims());
      }
      tenon::read_bytes(tensor, 0, {value->host_copy.data(), tensor.bytes()});
    }
    *not_null(view, "view") = (tensor.device() != nullptr ? value->host_copy : tensor).view().raw();
  });
}

tenon_error* tenon_value_write(tenon_value* value, uint64_t offset, const void* from,
                               uint64_t bytes) {
  return guarded([&] {
    const auto* first = static_cast<const std::byte*>(bytes > 0 ? not_null(from, "from") : from);
    tenon::write_bytes(tenon::tensor_of(value), offset, {first, bytes});
  });
}

tenon_error* tenon_value_read(const tenon_value* value, uint64_t offset, void* to, uint64_t bytes) {
  return guarded([&] {
    auto* first = static_cast<std::byte*>(bytes > 0 ? not_null(to, "to") : to);
    tenon::read_bytes(tenon::tensor_of(value), offset, {first, bytes});
  });
}

size_t tenon_value_length(const tenon_value* value) {
  return value != nullptr ? value->datum.items.size() : 0;
}

tenon_error* tenon_value_item(const tenon_value* value, size_t index, tenon_value** item) {
  return new_value(item, [&] {
    const std::vector<tenon::Tensor>& items = not_null(value, "value")->datum.items;
    if (index >= items.size()) {
      tenon::fail(TENON_ERROR_INVALID_ARGUMENT, "there is no item {}: the sequence has {}", index,
                  items.size());
    }
    return items[index];
  });
}
