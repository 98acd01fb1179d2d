#include "value.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <vector>

namespace tenon::python {
namespace {

using Code = nb::dlpack::dtype_code;

/// The types that both NumPy and DLPack have, and then those that only DLPack has.
constexpr std::array<std::pair<tenon_dtype, Code>, 18> kSharedTypes{{
    {TENON_FLOAT32, Code::Float},
    {TENON_INT64, Code::Int},
    {TENON_INT32, Code::Int},
    {TENON_INT16, Code::Int},
    {TENON_INT8, Code::Int},
    {TENON_UINT64, Code::UInt},
    {TENON_UINT32, Code::UInt},
    {TENON_UINT16, Code::UInt},
    {TENON_UINT8, Code::UInt},
    {TENON_BOOL, Code::Bool},
    {TENON_FLOAT16, Code::Float},
    {TENON_FLOAT64, Code::Float},
    {TENON_BFLOAT16, Code::Bfloat},
    {TENON_FLOAT8_E4M3FN, Code::Float8_E4M3FN},
    {TENON_FLOAT8_E4M3FNUZ, Code::Float8_E4M3FNUZ},
    {TENON_FLOAT8_E5M2, Code::Float8_E5M2},
    {TENON_FLOAT8_E5M2FNUZ, Code::Float8_E5M2FNUZ},
    {TENON_FLOAT8_E8M0, Code::Float8_E8M0FNU},
}};

nb::dlpack::dtype dlpack_type(tenon_dtype dtype, Code code) {
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(bits_of(static_cast<DType>(dtype))), 1};
}

nb::dlpack::dtype to_dlpack(DType dtype) {
  for (const auto& [number, code] : kSharedTypes) {
    if (static_cast<DType>(number) == dtype) {
      return dlpack_type(number, code);
    }
  }
  throw Error(TENON_ERROR_UNSUPPORTED,
              std::string(name_of(dtype)) + " tensors cannot be shared through DLPack");
}

DType from_dlpack(nb::dlpack::dtype type) {
  for (const auto& [number, code] : kSharedTypes) {
    if (dlpack_type(number, code) == type) {
      return static_cast<DType>(number);
    }
  }
  return DType::kUndefined;
}

template <class... Constraints>
std::optional<HeldValue> share(nb::handle object) {
  nb::ndarray<nb::c_contig, nb::device::cpu, Constraints...> array;
  if (object.is_none() || !nb::try_cast(object, array, false)) {
    return std::nullopt;
  }
  const DType dtype = from_dlpack(array.dtype());
  void* data = const_cast<void*>(static_cast<const void*>(array.data()));
  if (dtype == DType::kUndefined || reinterpret_cast<uintptr_t>(data) % array.itemsize() != 0) {
    return std::nullopt;
  }
  const TensorView tensor(dtype, {array.shape_ptr(), array.ndim()}, data);
  return HeldValue{Value::wrap(tensor), nb::ndarray<nb::ro>(array)};
}

TensorView describe_on_host(const Value& tensor) {
  if (is_on_device(tensor)) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT, "the tensor lies on a device");
  }
  return describe(tensor);
}

template <class Framework>
nb::object export_array(nb::handle held, const TensorView& tensor) {
  const std::vector<size_t> shape(tensor.dims().begin(), tensor.dims().end());
  return nb::ndarray<Framework, nb::device::cpu>(tensor.data(), shape.size(), shape.data(), held,
                                                 nullptr, to_dlpack(tensor.dtype()))
      .cast();
}

const Value& value_of(nb::handle held) {
  return nb::cast<const HeldValue&>(held).value;
}

nb::object to_bytes(nb::handle held) {
  const TensorView tensor = describe_on_host(value_of(held));
  const std::array dims{static_cast<int64_t>(tensor.bytes())};
  return export_array<nb::numpy>(held, {static_cast<DType>(TENON_UINT8), dims, tensor.data()});
}

std::span<std::byte> bytes_of(const Value& on_host) {
  const TensorView tensor = describe_on_host(on_host);
  return {static_cast<std::byte*>(tensor.data()), tensor.bytes()};
}

HeldValue fetch_to_host(const HeldValue& held) {
  const TensorView tensor = describe(held.value);
  Value copy = Value::allocate(tensor.dtype(), {tensor.dims().begin(), tensor.dims().end()});
  without_gil([&] { held.value.read(bytes_of(copy)); });
  return {std::move(copy)};
}

HeldValue reinterpret_as(nb::handle held, tenon_dtype dtype, const std::vector<int64_t>& dims) {
  const std::span<std::byte> bytes = bytes_of(value_of(held));
  const TensorView tensor(static_cast<DType>(dtype), dims, bytes.data());
  if (tensor.bytes() != bytes.size()) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT, "the bytes do not fill the tensor");
  }
  return {.value = Value::wrap(tensor), .items = nb::borrow(held)};
}

HeldValue make_sequence(const nb::tuple& items) {
  std::vector<Value> tensors;
  tensors.reserve(items.size());
  for (const nb::handle item : items) {
    // A sequence of one is the way to a second handle of a tensor.
    tensors.push_back(Value::sequence({&value_of(item), 1}).item(0));
  }
  return {.value = Value::sequence(tensors), .items = items};
}

}  // namespace

std::optional<HeldValue> share_array(nb::handle object, bool must_be_writable) {
  return must_be_writable ? share<>(object) : share<nb::ro>(object);
}

TensorView describe(const Value& tensor) {
  return handles::call<tenon_tensor>(tenon_value_describe, tensor.raw());
}

bool is_on_device(const Value& value) {
  return tenon_value_backend(value.raw()) != nullptr;
}

bool suits_numpy(const Value& value) {
  return value.kind() == TENON_KIND_TENSOR && describe(value).raw().dtype <= TENON_UINT64;
}

nb::object to_numpy(nb::handle held) {
  return export_array<nb::numpy>(held, describe_on_host(value_of(held)));
}

void bind_value(nb::module_& module) {
  nb::class_<HeldValue>(module, "Value")
      .def_static("share", &share_array)
      .def_static("sequence", &make_sequence)
      .def_static("none", [] { return HeldValue{Value::none()}; })
      .def_prop_ro("kind", [](const HeldValue& self) { return self.value.kind(); })
      .def_prop_ro("dtype", [](const HeldValue& self) { return describe(self.value).raw().dtype; })
      .def_prop_ro("shape",
                   [](const HeldValue& self) {
                     const std::span<const int64_t> dims = describe(self.value).dims();
                     return std::vector(dims.begin(), dims.end());
                   })
      .def_prop_ro("backend",
                   [](const HeldValue& self) -> nb::object {
                     const char* name = tenon_value_backend(self.value.raw());
                     return name != nullptr ? nb::object(text_of(name)) : nb::none();
                   })
      .def("length", [](const HeldValue& self) { return self.value.length(); })
      .def("item",
           [](nb::handle self, size_t index) {
             return HeldValue{.value = value_of(self).item(index), .items = nb::borrow(self)};
           })
      .def("reinterpret", &reinterpret_as)
      .def("fetch", &fetch_to_host)
      .def("write",
           [](HeldValue& self, const HeldValue& from) {
             without_gil([&] { self.value.write(bytes_of(from.value)); });
           })
      .def("numpy", &to_numpy)
      .def("bytes", &to_bytes)
      .def("dlpack", [](nb::handle self) {
        return export_array<nb::array_api>(self, describe_on_host(value_of(self)));
      });
}

}  // namespace tenon::python
