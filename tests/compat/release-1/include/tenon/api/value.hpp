// The inputs and outputs of a run. Include tenon/tenon.hpp.
#pragma once

#include <cstddef>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tenon/api/handles.hpp"

namespace tenon {
inline namespace api {

/// A tensor, a sequence of tensors, or nothing.
class Value {
 public:
  /// Shares the caller's host memory, which must outlive the value's use.
  static Value wrap(const TensorView& tensor) {
    return Value(handles::call<tenon_value*>(tenon_value_wrap, &tensor.raw()));
  }
  /// The same for a vector, array or span, whose length must match `dims`.
  template <class Elements>
  static Value wrap(Elements& elements, const std::vector<int64_t>& dims) {
    using Element = std::remove_cvref_t<decltype(*std::data(elements))>;
    const TensorView tensor(dtype_of<Element>(), dims, const_cast<Element*>(std::data(elements)));
    if (std::cmp_not_equal(tensor.size(), std::size(elements))) {
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "the shape needs " + std::to_string(tensor.size()) +
                                                    " elements, but there are " +
                                                    std::to_string(std::size(elements)));
    }
    return wrap(tensor);
  }
  /// A host tensor with undefined elements.
  static Value allocate(DType dtype, const std::vector<int64_t>& dims) {
    return Value(handles::call<tenon_value*>(tenon_value_allocate, static_cast<tenon_dtype>(dtype),
                                             static_cast<int32_t>(dims.size()), dims.data()));
  }
  static Value sequence(std::span<const Value> items) {
    std::vector<const tenon_value*> raws;
    raws.reserve(items.size());
    handles::SharedLog log;
    for (const Value& item : items) {
      raws.push_back(item.raw());
      log = log ? log : item.log();
    }
    return Value(handles::call<tenon_value*>(tenon_value_sequence, raws.data(), raws.size()), log);
  }
  /// An optional that holds nothing.
  static Value none() { return Value(handles::call<tenon_value*>(tenon_value_none)); }

  tenon_kind kind() const { return tenon_value_kind(raw()); }
  /// A tensor's type and shape, with no copy; its `data` is null if it lies on a device.
  TensorView describe() const { return handles::call<tenon_tensor>(tenon_value_describe, raw()); }
  /// The backend on whose device a tensor lies; empty for the host.
  std::string backend() const {
    const char* name = tenon_value_backend(raw());
    return name != nullptr ? name : "";
  }
  /// A tensor's elements on the host, for as long as this value lives. One that is on a device is
  /// copied by each call.
  TensorView view() const { return handles::call<tenon_tensor>(tenon_value_view, raw()); }
  /// Copy bytes to or from a tensor. On a device they take their turn after the runs submitted.
  void write(std::span<const std::byte> from, uint64_t offset = 0) {
    handles::check(tenon_value_write(raw(), offset, from.data(), from.size()));
  }
  void read(std::span<std::byte> to, uint64_t offset = 0) const {
    handles::check(tenon_value_read(raw(), offset, to.data(), to.size()));
  }
  /// Fills in where the tensor lies on its device; the struct's `size` and `type` must be set.
  void export_to(NativeStruct auto& native) const {
    handles::check(tenon_value_export(raw(), &native));
  }
  /// A sequence's length and items.
  size_t length() const { return tenon_value_length(raw()); }
  Value item(size_t index) const {
    return Value(handles::call<tenon_value*>(tenon_value_item, raw(), index), log());
  }

  tenon_value* raw() const { return handle_.get(); }

 private:
  friend class Kernel;
  friend class Runtime;
  friend class Session;

  explicit Value(tenon_value* handle, handles::SharedLog log = {})
      : handle_(handle, {std::move(log)}) {}

  const handles::SharedLog& log() const { return handle_.get_deleter().log; }

  handles::Unique<tenon_value, tenon_value_destroy> handle_;
};

}  // namespace api
}  // namespace tenon
