#include "core/runtime/backend_start.hpp"

#include <algorithm>
#include <future>
#include <system_error>
#include <thread>

#include "core/base/error.hpp"
#include "core/runtime/plugin.hpp"

namespace tenon {
namespace {

std::shared_ptr<Backend> take_over(const tenon_backend& table, void* instance,
                                   const std::shared_ptr<tenon_context>& context) {
  try {
    return std::make_shared<Backend>(table, instance, context);
  } catch (const std::bad_alloc&) {
    table.destroy(instance);
    throw;
  }
}

template <class Task>
std::thread start_thread(Task task) {
  try {
    return std::thread(std::move(task));
  } catch (const std::system_error& error) {
    fail(TENON_ERROR_OUT_OF_MEMORY, "there is no thread to start it on: {}", error.what());
  }
}

}  // namespace

std::shared_ptr<Backend> create_instance(const tenon_backend& table,
                                         std::vector<std::string> values,
                                         std::shared_ptr<tenon_context> context,
                                         int64_t timeout_ms) {
  // It owns all that it uses, since it may outlive the runtime.
  auto create = [table, values = std::move(values), context = std::move(context)] {
    void* instance = nullptr;
    check(table.create(context.get(), OptionValues(values).data(), &instance));
    return take_over(table, instance, context);
  };
  if (timeout_ms == 0) {
    return create();
  }

  // It outlives its future, since breaking a promise allocates, and aborts if it cannot.
  const auto task =
      std::make_shared<std::packaged_task<std::shared_ptr<Backend>()>>(std::move(create));
  auto result = task->get_future();
  std::thread starter = start_thread([task] { (*task)(); });
  // Any longer would overflow the clock's nanoseconds.
  const std::chrono::milliseconds timeout(std::min<int64_t>(timeout_ms, INT32_MAX));
  if (result.wait_for(timeout) != std::future_status::ready) {
    starter.detach();
    fail(TENON_ERROR_DEVICE, "it did not start within {} ms, the {}.init_timeout_ms", timeout_ms,
         table.name);
  }
  starter.join();
  return result.get();
}

std::shared_ptr<Backend> adopt_device(const tenon_backend& table,
                                      const std::vector<std::string>& values,
                                      const std::shared_ptr<tenon_context>& context,
                                      const void* native) {
  if (table.adopt == nullptr) {
    fail(TENON_ERROR_UNSUPPORTED, "it cannot work on an application's device");
  }
  void* instance = nullptr;
  check(table.adopt(context.get(), OptionValues(values).data(), native, &instance));
  return take_over(table, instance, context);
}

std::string identity_of(const Backend& backend) {
  const char* identity = backend.table().identity(backend.instance());
  return identity != nullptr && *identity != '\0' ? identity : "the device";
}

std::vector<tenon_device> devices_of(const Backend& backend) {
  constexpr size_t kMostDevices = 1024;  // a plugin may forget to end its list
  std::vector<tenon_device> devices;
  while (devices.size() < kMostDevices) {
    const tenon_device* device = backend.table().device(backend.instance(), devices.size());
    if (device == nullptr) {
      break;
    }
    devices.push_back(full_sized(*device));
  }
  return devices;
}

}  // namespace tenon
