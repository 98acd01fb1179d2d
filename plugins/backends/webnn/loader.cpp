#include "webnn/loader.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "os/library.hpp"
#include "os/path.hpp"

namespace tenon::delegate {
namespace {

constexpr const char* kDriverEntry = "tenon_webnn_driver_1";

const std::string& driver_folder() {
  // Never freed: a runtime may start while static objects are destroyed.
  static const auto* const folder = [] {
    const std::filesystem::path plugin = os::path_from(os::file_holding(kDriverEntry));
    std::error_code error;
    const std::filesystem::path real = std::filesystem::canonical(plugin, error);
    return new std::string(os::text_of((error ? plugin : real).parent_path() / "webnn"));
  }();
  return *folder;
}

std::string driver_path(const std::string& name) {
  if (name.starts_with('/')) {
    return name;
  }
  if (name.empty() || name.find('/') != std::string::npos) {
    throw Error(
        TENON_ERROR_INVALID_ARGUMENT,
        fmt::format("webnn.driver must be a driver's name or an absolute path, not '{}'", name));
  }
  return fmt::format("{}/{}.so", driver_folder(), name);
}

}  // namespace

std::unique_ptr<Driver> open_driver(const std::string& name, const DeviceRequest& request) {
  const auto unavailable = [&name](const std::string& reason) {
    return Error(TENON_ERROR_UNAVAILABLE, fmt::format("the driver '{}' {}", name, reason));
  };
  const std::string path = driver_path(name);
  if (std::error_code ignored; !std::filesystem::exists(os::path_from(path), ignored)) {
    throw unavailable("is not installed: there is no " + path);
  }
  void* entry = nullptr;
  try {
    entry = os::Library(path).find(kDriverEntry);
  } catch (const std::runtime_error& error) {
    throw unavailable(fmt::format("cannot be loaded: {}", error.what()));
  }
  if (entry == nullptr) {
    throw unavailable(fmt::format("is none for this version of Tenon: it lacks {}", kDriverEntry));
  }
  return std::unique_ptr<Driver>(reinterpret_cast<decltype(&tenon_webnn_driver_1)>(entry)(request));
}

}  // namespace tenon::delegate
