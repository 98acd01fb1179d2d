// Values that share memory with Python's arrays.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>

#include "library.hpp"

namespace tenon::python {

/// A value, and the Python objects that own its memory if the library does not.
struct HeldValue {
  Value value;
  nb::ndarray<nb::ro> array = {};
  nb::object items = {};
};

/// Nothing unless the object offers dense, aligned host memory by DLPack or the buffer protocol.
std::optional<HeldValue> share_array(nb::handle object, bool must_be_writable);

TensorView describe(const Value& tensor);
bool is_on_device(const Value& value);
/// Whether it is a tensor of a type that NumPy has.
bool suits_numpy(const Value& value);
/// A NumPy array that keeps `held`, the Python object of a HeldValue on the host, alive.
nb::object to_numpy(nb::handle held);

void bind_value(nb::module_& module);

}  // namespace tenon::python
