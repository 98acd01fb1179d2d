// Finds and opens a driver.
#pragma once

#include <memory>
#include <string>

#include "webnn/driver.hpp"

namespace tenon::delegate {

/// `name` is that of a library in the `webnn` folder beside the plugin, or an absolute path.
std::unique_ptr<Driver> open_driver(const std::string& name, const DeviceRequest& request);

}  // namespace tenon::delegate
