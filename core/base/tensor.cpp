#include "core/base/tensor.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include "sdk/support/bounds.hpp"

namespace tenon {
namespace {

constexpr std::align_val_t kHostAlignment{64};
/// The record of a buffer, and what its alignment wastes.
constexpr size_t kBufferOverheadBytes = 256;
constexpr size_t kLargeBufferBytes = 64 << 10;

struct OwnedBuffer : Buffer {
  explicit OwnedBuffer(size_t bytes) : charge(bytes + kBufferOverheadBytes) {
    capacity = bytes;
    if (bytes < kLargeBufferBytes) {
      data = static_cast<std::byte*>(::operator new(std::max<size_t>(bytes, 1), kHostAlignment));
      return;
    }
    // glibc's aligned allocation does not reuse a freed block of the same size, so its heap grows.
    size_t space = bytes + static_cast<size_t>(kHostAlignment);
    void* start = padded_block = ::operator new(space);
    data = static_cast<std::byte*>(
        std::align(static_cast<size_t>(kHostAlignment), bytes, start, space));
  }
  OwnedBuffer(const OwnedBuffer&) = delete;
  OwnedBuffer& operator=(const OwnedBuffer&) = delete;
  ~OwnedBuffer() {
    if (padded_block != nullptr) {
      ::operator delete(padded_block);
    } else {
      ::operator delete(data, kHostAlignment);
    }
  }

  MemoryCharge charge;
  void* padded_block = nullptr;
};

struct BorrowedBuffer : Buffer {
  std::shared_ptr<const void> owner;
};

template <class T>
Ints widen_integers(const Tensor& tensor) {
  check_room_for(tensor.size() * sizeof(int64_t));
  const auto* first = reinterpret_cast<const T*>(tensor.data());
  return Ints(first, first + tensor.size());
}

}  // namespace

std::string to_string(std::span<const int64_t> numbers) {
  std::string text = "[";
  for (const int64_t number : numbers) {
    text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  }
  return text + "]";
}

int64_t checked_element_count(std::span<const int64_t> dims) {
  // Zeros are left out of the bound, so that no stride of an empty tensor overflows either.
  int64_t bound = 1;
  for (const int64_t size : dims) {
    if (size < 0) {
      fail(TENON_ERROR_INVALID_MODEL, "shape {} has a negative size", to_string(dims));
    }
    if (__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound) || bound > kMaxElements) {
      fail(TENON_ERROR_INVALID_MODEL, "shape {} has too many elements", to_string(dims));
    }
  }
  return element_count(dims);
}

std::shared_ptr<Buffer> allocate_host(size_t bytes) {
  return std::make_shared<OwnedBuffer>(bytes);
}

std::shared_ptr<Buffer> borrow_host(const void* data, size_t bytes,
                                    std::shared_ptr<const void> owner) {
  auto buffer = std::make_shared<BorrowedBuffer>();
  buffer->data = static_cast<std::byte*>(const_cast<void*>(data));
  buffer->capacity = bytes;
  buffer->owner = std::move(owner);
  return buffer;
}

Tensor::Tensor(DType dtype, Ints dims) : dtype_(dtype), dims_(std::move(dims)) {
  const int64_t count = checked_element_count(dims_);
  check_tensor_bytes(dtype, dims_);
  buffer_ = allocate_host(byte_count(dtype, count));
}

Tensor::Tensor(DType dtype, Ints dims, std::shared_ptr<Buffer> buffer)
    : dtype_(dtype), dims_(std::move(dims)), buffer_(std::move(buffer)) {}

Ints Tensor::integers() const {
  switch (dtype_) {
    case DType::kInt64:
    case DType::kUint64:
      return widen_integers<int64_t>(*this);
    case DType::kInt32:
      return widen_integers<int32_t>(*this);
    case DType::kUint32:
      return widen_integers<uint32_t>(*this);
    case DType::kInt16:
      return widen_integers<int16_t>(*this);
    case DType::kUint16:
      return widen_integers<uint16_t>(*this);
    case DType::kInt8:
      return widen_integers<int8_t>(*this);
    case DType::kUint8:
    case DType::kBool:
      return widen_integers<uint8_t>(*this);
    default:
      fail(TENON_ERROR_INVALID_MODEL, "expected integers, got {}", name_of(dtype_));
  }
}

TensorView Tensor::view() const {
  tenon_tensor raw = TensorView(dtype_, dims_, data()).raw();
  raw.buffer = buffer_ ? buffer_->handle : nullptr;
  return raw;
}

Tensor Tensor::reshaped(Ints dims) const {
  if (checked_element_count(dims) != size()) {
    fail(TENON_ERROR_INVALID_MODEL, "cannot reshape {} to {}", to_string(dims_), to_string(dims));
  }
  return {dtype_, std::move(dims), buffer_};
}

void Tensor::copy_from(std::span<const std::byte> bytes) const {
  if (bytes.size() != this->bytes()) {
    fail(TENON_ERROR_INVALID_MODEL, "a {} tensor of shape {} takes {} bytes, not {}",
         name_of(dtype_), to_string(dims_), this->bytes(), bytes.size());
  }
  std::copy(bytes.begin(), bytes.end(), data());
}

void Tensor::assign(DType dtype, std::span<const int64_t> dims, std::shared_ptr<Buffer> buffer) {
  dtype_ = dtype;
  dims_.assign(dims.begin(), dims.end());
  buffer_ = std::move(buffer);
}

std::string to_string(const Datum& datum) {
  if (datum.kind == Kind::kTensor) {
    return fmt::format("{}{}", name_of(datum.tensor.dtype()), to_string(datum.tensor.dims()));
  }
  if (datum.kind == Kind::kNone) {
    return "nothing";
  }
  return datum.items.empty() ? "an empty sequence"
                             : fmt::format("a sequence of {}", name_of(datum.items[0].dtype()));
}

}  // namespace tenon
