// What Linux's control groups allow this process: the lowest cap of its groups and their ancestors.
// `system_root` is the folder that holds `proc` and `sys`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenon::os {

/// In processors, rounded up.
std::optional<int> cgroup_quota(const std::string& system_root = "");
/// In bytes.
std::optional<uint64_t> cgroup_memory_cap(const std::string& system_root = "");

}  // namespace tenon::os
