// Generates a backend's C table from its class. Plugin authors need not read this.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "tenon/plugin/backend.hpp"

namespace tenon::plugin::detail {

class Instance {
 public:
  explicit Instance(std::unique_ptr<Backend> backend)
      : backend_(std::move(backend)),
        devices_(backend_->devices()),
        identity_(backend_->identity()) {
    for (const Device& device : devices_) {
      raw_devices_.push_back({sizeof(tenon_device), device.kind,
                              static_cast<tenon_dtype>(device.precision), device.selected ? 1 : 0,
                              device.name.c_str()});
    }
  }

  static Backend& backend(void* instance) { return *static_cast<Instance*>(instance)->backend_; }
  static DeviceBackend& memory(void* instance) {
    return static_cast<DeviceBackend&>(backend(instance));
  }
  static InteropBackend& interop(void* instance) {
    return static_cast<InteropBackend&>(backend(instance));
  }
  static const tenon_device* TENON_CALL device(void* instance, size_t index) {
    const std::vector<tenon_device>& devices = static_cast<Instance*>(instance)->raw_devices_;
    return index < devices.size() ? &devices[index] : nullptr;
  }
  static const char* TENON_CALL identity(void* instance) {
    return static_cast<Instance*>(instance)->identity_.c_str();
  }

 private:
  std::unique_ptr<Backend> backend_;
  std::vector<Device> devices_;
  std::string identity_;
  std::vector<tenon_device> raw_devices_;
};

template <class T>
void TENON_CALL destroy(void* object) {
  delete static_cast<T*>(object);
}

template <class T>
tenon_error* TENON_CALL create(tenon_context* context, const char* const* values, void** instance) {
  return guarded([&] {
    const std::vector<Option> options = T::options();
    *instance = new Instance(std::make_unique<T>(Context(context), Settings(options, values)));
  });
}

template <class T>
tenon_error* TENON_CALL adopt(tenon_context* context, const char* const* values, const void* native,
                              void** instance) {
  return guarded([&] {
    const std::vector<Option> options = T::options();
    *instance = new Instance(
        std::make_unique<T>(Context(context), Settings(options, values), Native(native)));
  });
}

template <class Claim>
tenon_error* answer(Claim claim) noexcept {
  Refusal refusal;
  tenon_error* error = guarded([&] { refusal = claim(); });
  return refusal ? host->error_create(TENON_ERROR_UNSUPPORTED, refusal->c_str()) : error;
}

inline tenon_error* TENON_CALL claim(void* instance, const tenon_node* node) {
  return answer([&] { return Instance::backend(instance).claim(node); });
}

inline tenon_error* TENON_CALL claim_group(void* instance, const tenon_partition* group) {
  return answer([&] { return Instance::backend(instance).claim_group(Partition(group)); });
}

/// An inherited member function has its base class in its type.
template <class T>
constexpr bool kClaimsGroups =
    !std::is_same_v<decltype(&T::claim_group), decltype(&Backend::claim_group)>;

template <class T>
constexpr bool kTestsItself =
    !std::is_same_v<decltype(&T::self_test), decltype(&Backend::self_test)>;

inline tenon_error* TENON_CALL self_test(void* instance) {
  return guarded([&] { Instance::backend(instance).self_test(); });
}

inline tenon_error* TENON_CALL trim(void* instance) {
  return guarded([&] { Instance::backend(instance).trim(); });
}

inline tenon_error* TENON_CALL compile(void* instance, const tenon_partition* partition,
                                       void** program) {
  return guarded(
      [&] { *program = Instance::backend(instance).compile(Partition(partition)).release(); });
}

inline tenon_error* TENON_CALL bind(void* program, void* stream, const tenon_tensor* operands,
                                    uint64_t* scratch_bytes, void** binding) {
  return guarded([&] {
    std::unique_ptr<Binding> bound =
        static_cast<Program*>(program)->bind(Shapes(operands), static_cast<Stream*>(stream));
    *scratch_bytes = bound->scratch_bytes();
    *binding = bound.release();
  });
}

inline tenon_error* TENON_CALL run(void* binding, const tenon_run_args* args, tenon_fence* done) {
  return guarded([&] { *done = static_cast<Binding*>(binding)->run(Run(*args)); });
}

inline tenon_error* TENON_CALL create_stream(void* instance, void** stream) {
  return guarded([&] { *stream = Instance::backend(instance).create_stream().release(); });
}

inline tenon_error* TENON_CALL wait(void* stream, tenon_fence fence) {
  return guarded([&] {
    if (stream != nullptr) {
      static_cast<Stream*>(stream)->wait(fence);
    }
  });
}

inline tenon_error* TENON_CALL allocate(void* instance, uint64_t bytes, void** buffer) {
  return guarded([&] { *buffer = Instance::memory(instance).allocate(bytes); });
}

inline void TENON_CALL release(void* instance, void* buffer) {
  Instance::memory(instance).release(buffer);
}

inline tenon_error* TENON_CALL upload(void* instance, void* stream, const void* from, void* buffer,
                                      uint64_t offset, uint64_t bytes) {
  return guarded([&] {
    const std::span source(static_cast<const std::byte*>(from), bytes);
    Instance::memory(instance).upload(static_cast<Stream*>(stream), source, buffer, offset);
  });
}

inline tenon_error* TENON_CALL download(void* instance, void* stream, void* buffer, uint64_t offset,
                                        void* to, uint64_t bytes) {
  return guarded([&] {
    const std::span target(static_cast<std::byte*>(to), bytes);
    Instance::memory(instance).download(static_cast<Stream*>(stream), buffer, offset, target);
  });
}

inline tenon_error* TENON_CALL flush(void* instance, void* stream, tenon_fence* done) {
  return guarded([&] { *done = Instance::interop(instance).flush(*static_cast<Stream*>(stream)); });
}

inline tenon_error* TENON_CALL copy(void* instance, void* stream, void* from, void* to,
                                    uint64_t bytes) {
  return guarded(
      [&] { Instance::interop(instance).copy(*static_cast<Stream*>(stream), from, to, bytes); });
}

inline tenon_error* TENON_CALL allocate_staging(void* instance, uint64_t bytes, void** buffer,
                                                void** data) {
  return guarded([&] {
    const Staging staging = Instance::interop(instance).allocate_staging(bytes);
    *buffer = staging.buffer;
    *data = staging.data;
  });
}

inline tenon_error* TENON_CALL import_buffer(void* instance, const void* native,
                                             const tenon_tensor* shape, void** buffer) {
  return guarded(
      [&] { *buffer = Instance::interop(instance).import_buffer(Native(native), *shape); });
}

inline tenon_error* TENON_CALL export_buffer(void* instance, void* buffer, void* native) {
  return guarded([&] { Instance::interop(instance).export_buffer(buffer, Native(native)); });
}

inline tenon_error* TENON_CALL synchronise(void* instance, void* stream, const void* native) {
  return guarded([&] {
    Instance::interop(instance).synchronise(*static_cast<Stream*>(stream), Native(native));
  });
}

template <class T>
class BackendTable {
 public:
  BackendTable() {
    table_ = {
        .size = sizeof(tenon_backend),
        .priority = T::kPriority,
        .name = T::kName,
        .option_count = OptionTable::of<T>().size(),
        .options = OptionTable::of<T>().data(),
        .memory = std::is_base_of_v<DeviceBackend, T> ? &memory_ : nullptr,
        .create = create<T>,
        .destroy = destroy<Instance>,
        .device = Instance::device,
        .claim = claim,
        .compile = compile,
        .destroy_program = destroy<Program>,
        .bind = bind,
        .destroy_binding = destroy<Binding>,
        .run = run,
        .create_stream = create_stream,
        .destroy_stream = destroy<Stream>,
        .wait = wait,
        .flags = (T::kFixedShapes ? uint32_t{TENON_BACKEND_FIXED_SHAPES} : 0) |
                 (T::kSecondChoice ? uint32_t{TENON_BACKEND_SECOND_CHOICE} : 0),
        .claim_group = kClaimsGroups<T> ? claim_group : nullptr,
        .interop = std::is_base_of_v<InteropBackend, T> ? &interop_ : nullptr,
        .adopt = nullptr,
        .self_test = kTestsItself<T> ? self_test : nullptr,
        .identity = kTestsItself<T> ? Instance::identity : nullptr,
        .trim = trim,
    };
    if constexpr (std::is_constructible_v<T, Context, const Settings&, Native>) {
      table_.adopt = adopt<T>;
    }
  }

  const tenon_backend* get() const { return &table_; }

 private:
  tenon_device_memory memory_{sizeof(tenon_device_memory), allocate, release, upload, download};
  tenon_interop interop_{sizeof(tenon_interop), flush,         copy,       allocate_staging,
                         import_buffer,         export_buffer, synchronise};
  tenon_backend table_{};
};

}  // namespace tenon::plugin::detail
