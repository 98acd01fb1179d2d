// Run-time data: buffers, the tensors that share them, and sequences of tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"

namespace tenon {

class Backend;

using Ints = std::vector<int64_t>;

/// "[1, 3, 224]".
std::string to_string(std::span<const int64_t> numbers);

/// Throws for a negative size, or for more elements than any memory holds.
int64_t checked_element_count(std::span<const int64_t> dims);

/// Memory on the host, or a handle to a backend's private memory.
struct Buffer {
  std::byte* data = nullptr;
  Backend* device = nullptr;
  void* handle = nullptr;
  size_t capacity = 0;
};

/// 64-byte aligned, with undefined contents. It counts against the memory budget in force.
std::shared_ptr<Buffer> allocate_host(size_t bytes);
/// Wraps host memory, and keeps `owner` (if any) alive with it.
std::shared_ptr<Buffer> borrow_host(const void* data, size_t bytes,
                                    std::shared_ptr<const void> owner = nullptr);

/// Dense and row-major. Copies share the elements.
class Tensor {
 public:
  Tensor() = default;
  /// On the host, with undefined elements.
  Tensor(DType dtype, Ints dims);
  Tensor(DType dtype, Ints dims, std::shared_ptr<Buffer> buffer);

  template <class T>
  static Tensor of(std::span<const T> elements, Ints dims) {
    Tensor tensor(dtype_of<T>(), std::move(dims));
    tensor.copy_from(std::as_bytes(elements));
    return tensor;
  }
  template <class T>
  static Tensor list(const std::vector<T>& elements) {
    return of<T>(elements, {static_cast<int64_t>(elements.size())});
  }
  template <class T>
  static Tensor scalar(T element) {
    return of<T>({&element, 1}, {});
  }

  DType dtype() const { return dtype_; }
  const Ints& dims() const { return dims_; }
  int64_t rank() const { return static_cast<int64_t>(dims_.size()); }
  /// A negative axis counts from the end.
  int64_t dim(int64_t axis) const { return dims_.at(axis < 0 ? axis + rank() : axis); }
  int64_t size() const { return element_count(dims_); }
  size_t bytes() const { return byte_count(dtype_, size()); }

  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }
  /// Null on the host.
  Backend* device() const { return buffer_ ? buffer_->device : nullptr; }
  std::byte* data() const { return buffer_ ? buffer_->data : nullptr; }
  /// Throws unless T is the element type.
  template <class T>
  std::span<T> elements() const {
    return view().elements<T>();
  }
  /// The elements of an integer or bool tensor, widened.
  Ints integers() const;
  TensorView view() const;

  /// The same elements under other dimensions.
  Tensor reshaped(Ints dims) const;
  /// Throws unless `bytes` has exactly the tensor's size.
  void copy_from(std::span<const std::byte> bytes) const;

  // These two keep the room for dimensions, so that a repeated run allocates nothing.
  void assign(DType dtype, std::span<const int64_t> dims, std::shared_ptr<Buffer> buffer);
  void release() { buffer_.reset(); }

 private:
  DType dtype_ = DType::kUndefined;
  Ints dims_;
  std::shared_ptr<Buffer> buffer_;
};

enum class Kind : tenon_kind {
  kNone = TENON_KIND_NONE,
  kTensor = TENON_KIND_TENSOR,
  kSequence = TENON_KIND_SEQUENCE,
};

/// What a graph's value holds during a run. An optional is either its content or kNone.
struct Datum {
  /// What an item of a sequence costs beside its elements, which it may share with others.
  static constexpr size_t kItemBytes = 512;

  Datum() = default;
  Datum(Tensor held) : kind(Kind::kTensor), tensor(std::move(held)) {}
  Datum(std::vector<Tensor> held)
      : kind(Kind::kSequence), items(std::move(held)), items_charge(items.size() * kItemBytes) {}

  void release() {
    kind = Kind::kNone;
    tensor.release();
    items = std::vector<Tensor>();
    items_charge = {};
  }

  Kind kind = Kind::kNone;
  Tensor tensor;
  std::vector<Tensor> items;
  MemoryCharge items_charge;
};

/// "float32[2, 3]", "a sequence of int64" or "nothing".
std::string to_string(const Datum& datum);

}  // namespace tenon
