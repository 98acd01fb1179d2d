#include "core/plan/device_memory.hpp"

#include <algorithm>
#include <new>
#include <optional>

#include "core/plan/workspace.hpp"

namespace tenon {
namespace {

/// The deleter of a buffer that a backend has provided.
struct Provider {
  std::shared_ptr<Backend> backend;
  void* handle;
  MemoryCharge charge;

  void operator()(const Buffer* buffer) const {
    backend->table().memory->release(backend->instance(), handle);
    delete buffer;
  }
};

/// Takes over a backend's buffer. One with `data` is on the host.
std::shared_ptr<Buffer> provided(Backend& backend, void* handle, size_t bytes,
                                 MemoryCharge charge = {}, void* data = nullptr) {
  const Buffer buffer = data != nullptr
                            ? Buffer{.data = static_cast<std::byte*>(data), .capacity = bytes}
                            : Buffer{.device = &backend, .handle = handle, .capacity = bytes};
  Provider provider{backend.shared_from_this(), handle, std::move(charge)};
  auto* owned = new (std::nothrow) Buffer(buffer);
  if (owned == nullptr) {
    provider(nullptr);
    throw std::bad_alloc();
  }
  return {owned, std::move(provider)};
}

void check_range(const Tensor& tensor, uint64_t offset, uint64_t bytes) {
  if (offset > tensor.bytes() || bytes > tensor.bytes() - offset) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} bytes at offset {} do not lie within the tensor's {}",
         bytes, offset, tensor.bytes());
  }
}

/// The stream for one copy outside any session.
class LooseStream {
 public:
  explicit LooseStream(Backend& device) {
    if (device.interop() == nullptr) {
      lane_.emplace(device);
    }
  }

  void* get() const { return lane_ ? lane_->stream() : nullptr; }

 private:
  std::optional<Lane> lane_;
};

}  // namespace

std::shared_ptr<Buffer> allocate_in(Backend* memory, size_t bytes) {
  if (memory == nullptr) {
    return allocate_host(bytes);
  }
  MemoryCharge charge(bytes);  // a device may well share the host's memory
  void* handle = nullptr;
  check(memory->table().memory->allocate(memory->instance(), std::max<size_t>(bytes, 1), &handle));
  return provided(*memory, handle, bytes, std::move(charge));
}

std::shared_ptr<Buffer> allocate_staging(Backend& device, size_t bytes) {
  if (device.interop() != nullptr && bytes > 0) {
    MemoryCharge charge(bytes);
    void* handle = nullptr;
    void* data = nullptr;
    // Staging memory is scarcer than the ordinary kind, and only a matter of speed.
    destroy_error(device.interop()->allocate_staging(device.instance(), bytes, &handle, &data));
    if (data != nullptr) {
      return provided(device, handle, bytes, std::move(charge), data);
    }
  }
  return allocate_host(bytes);
}

void* copy_handle(const Backend& device, const Tensor& tensor) {
  const Provider* provider = std::get_deleter<Provider>(tensor.buffer());
  const bool is_its_own = provider != nullptr && provider->backend.get() == &device;
  return is_its_own && device.interop() != nullptr ? provider->handle : nullptr;
}

const tenon_interop& interop_of(const Backend* backend) {
  if (backend == nullptr || backend->interop() == nullptr) {
    fail(TENON_ERROR_UNSUPPORTED, "the backend '{}' shares no objects with the application",
         backend != nullptr ? backend->name() : "reference");
  }
  return *backend->interop();
}

Tensor import_tensor(Backend* backend, const void* native, DType dtype, Ints dims) {
  const tenon_interop& interop = interop_of(backend);
  const TensorView shape(dtype, dims, nullptr);
  const size_t bytes = shape.bytes();
  void* handle = nullptr;
  check(interop.import_buffer(backend->instance(), native, &shape.raw(), &handle));
  return {dtype, std::move(dims), provided(*backend, handle, bytes)};
}

void write_bytes(const Tensor& tensor, uint64_t offset, std::span<const std::byte> from) {
  check_range(tensor, offset, from.size());
  if (from.empty()) {
    return;
  }
  if (Backend* device = tensor.device()) {
    check(device->table().memory->upload(device->instance(), LooseStream(*device).get(),
                                         from.data(), tensor.buffer()->handle, offset,
                                         from.size()));
  } else {
    std::memmove(tensor.data() + offset, from.data(), from.size());
  }
}

void read_bytes(const Tensor& tensor, uint64_t offset, std::span<std::byte> to) {
  check_range(tensor, offset, to.size());
  if (to.empty()) {
    return;
  }
  if (Backend* device = tensor.device()) {
    check(device->table().memory->download(device->instance(), LooseStream(*device).get(),
                                           tensor.buffer()->handle, offset, to.data(), to.size()));
  } else {
    std::memmove(to.data(), tensor.data() + offset, to.size());
  }
}

bool overlap(const Tensor& first, const Tensor& second) {
  if (first.data() == nullptr || second.data() == nullptr) {
    return first.buffer() != nullptr && first.buffer() == second.buffer();
  }
  const auto a = reinterpret_cast<uintptr_t>(first.data());
  const auto b = reinterpret_cast<uintptr_t>(second.data());
  return a < b + second.bytes() && b < a + first.bytes();
}

}  // namespace tenon
